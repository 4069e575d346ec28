import numpy as np


class Conv3x3:
    def __init__(self, num_filters, lr=0.01):
        self.filters = np.random.randn(num_filters, 3, 3) / 3
        self.lr = lr

    def forward(self, images):
        self.last = images
        n, h, w = images.shape
        out = np.zeros((n, h - 2, w - 2, len(self.filters)))
        for i in range(h - 2):
            for j in range(w - 2):
                out[:, i, j] = np.tensordot(images[:, i:i + 3, j:j + 3], self.filters, axes=([1, 2], [1, 2]))
        return out

    def backward(self, d_out):
        d_filters = np.zeros(self.filters.shape)
        d_in = np.zeros(self.last.shape)
        n, h, w, nf = d_out.shape
        for s in range(n):
            for i in range(h):
                for j in range(w):
                    for f in range(nf):
                        d_filters[f] += d_out[s, j, i, f] * self.last[s, i:i + 3, j:j + 3]
                        d_in[s, i:i + 3, j:j + 3] += d_out[s, i, j, f] * self.filters[f]
        self.filters -= self.lr * d_filters
        return d_in

np.random.seed(43)
layer = Conv3x3(2)
images = np.random.rand(2, 5, 5)


# ---- trial
FAULTY = "d_filters[f] += d_out[s, j, i, f] * self.last[s, i:i + 3, j:j + 3]"
RIGHT = "d_filters[f] += d_out[s, i, j, f] * self.last[s, i:i + 3, j:j + 3]"
def check(mg):
    return mg.gradcheck(layer, images)
