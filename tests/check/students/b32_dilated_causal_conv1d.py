import numpy as np


class CausalConv1D:
    def __init__(self, c_in, c_out, taps, dilation):
        self.W = np.random.randn(taps, c_in, c_out) * 0.4
        self.b = np.random.randn(c_out) * 0.1
        self.dilation = dilation
        self.grads = {}

    def forward(self, x):
        self.T = x.shape[0]
        self.left = (len(self.W) - 1) * self.dilation
        self.xp = np.pad(x, ((self.left, 0), (0, 0)))
        y = np.tile(self.b, (self.T, 1))
        for k in range(len(self.W)):
            start = k * self.dilation
            y = y + self.xp[start:start + self.T] @ self.W[k]
        return y

    def backward(self, dy):
        self.grads["b"] = dy.sum(axis=0)
        self.grads["W"] = np.zeros_like(self.W)
        dxp = np.zeros_like(self.xp)
        for k in range(len(self.W)):
            lo = k * self.dilation
            self.grads["W"][k] = self.xp[lo:lo + self.T].T @ dy
            dxp[lo:lo + self.T] = dy @ self.W[k].T
        return dxp[self.left:]

np.random.seed(46)
tcn = CausalConv1D(2, 3, taps=3, dilation=2)
x = np.random.randn(7, 2)


# ---- trial
FAULTY = "dxp[lo:lo + self.T] = dy @ self.W[k].T"
RIGHT = "dxp[lo:lo + self.T] += dy @ self.W[k].T"
def check(mg):
    return mg.gradcheck(tcn, x)
