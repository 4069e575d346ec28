import numpy as np


class SimpleRNN:
    def __init__(self, n_in, n_h):
        self.U = np.random.randn(n_h, n_in) * 0.6
        self.V = np.random.randn(n_h, n_h) * 0.6

    def forward(self, xs):
        self.xs = xs
        self.hs = [np.zeros(len(self.V))]
        for x in xs:
            self.hs.append(np.tanh(self.U @ x + self.V @ self.hs[-1]))
        return np.array(self.hs[1:])

    def backward(self, dhs):
        self.grad_U = np.zeros_like(self.U)
        self.grad_V = np.zeros_like(self.V)
        dxs = np.zeros(self.xs.shape)
        later = np.zeros(len(self.V))
        for t in range(len(dhs))[::-1]:
            da = (dhs[t] + later) * (1 - self.hs[t + 1] ** 2)
            self.grad_U += np.outer(da, self.xs[t])
            self.grad_V += np.outer(da, self.hs[t])
            dxs[t] = da @ self.U
            later = da @ self.V
        return dxs


class BiRNN:
    def __init__(self, n_in, n_h):
        self.n_h = n_h
        self.fwd, self.rev = SimpleRNN(n_in, n_h), SimpleRNN(n_in, n_h)

    def forward(self, xs):
        return np.hstack([self.fwd.forward(xs), self.rev.forward(xs[::-1])[::-1]])

    def backward(self, dout):
        d_fwd = self.fwd.backward(dout[:, :self.n_h])
        d_rev = self.rev.backward(dout[:, self.n_h:])
        return d_fwd + d_rev[::-1]

np.random.seed(47)
birnn = BiRNN(2, 3)
xs = np.random.randn(4, 2)


# ---- trial
FAULTY = "d_rev = self.rev.backward(dout[:, self.n_h:])"
RIGHT = "d_rev = self.rev.backward(dout[::-1, self.n_h:])"
def check(mg):
    return mg.gradcheck(birnn, xs)
