import numpy as np

np.random.seed(35)

class Conv1D:
    def __init__(self, n_filters, width):
        self.filters = np.random.randn(n_filters, width) / width

    def windows(self, signal):
        k = self.filters.shape[1]
        for i in range(len(signal) - k + 1):
            yield i, signal[i:i + k]

    def forward(self, signal):
        self.last_input = signal
        return np.array([self.filters.dot(piece) for _, piece in self.windows(signal)])

    def backward(self, d_out):
        self.filters_grad = np.zeros(self.filters.shape)
        d_in = np.zeros(len(self.last_input))
        for i, piece in self.windows(self.last_input):
            for f in range(len(self.filters)):
                self.filters_grad[f] = d_out[i, f] * piece
                d_in[i:i + len(piece)] += d_out[i, f] * self.filters[f]
        return d_in

conv = Conv1D(2, 3)
signal = np.random.randn(8)

# ---- trial
FAULTY = 'self.filters_grad[f] = d_out[i, f] * piece'
RIGHT = 'self.filters_grad[f] += d_out[i, f] * piece'
def check(mg):
    return mg.gradcheck(conv, signal)
