import numpy as np


class PointwiseConv:
    def __init__(self, c_in, c_out):
        self.W = np.random.randn(c_out, c_in) * 0.7

    def forward(self, x):
        self.x = x
        return np.einsum("oc,nchw->nohw", self.W, x)

    def backward(self, g):
        self.dW = np.einsum("nohw,nchw->oc", g, self.x)
        return np.einsum("oc,nohw->nchw", self.W, g)


class Elu:
    def forward(self, x):
        self.out = np.where(x > 0, x, np.exp(x) - 1)
        return self.out

    def backward(self, g):
        return g * np.minimum(self.out + 1, 1)


class Pool2:
    def forward(self, x):
        return (x[..., ::2, ::2] + x[..., 1::2, ::2] + x[..., ::2, 1::2] + x[..., 1::2, 1::2]) / 4

    def backward(self, g):
        return 0.25 * g.repeat(2, axis=2).repeat(2, axis=3)


class Net:
    def __init__(self):
        self.stack = [PointwiseConv(2, 3), Elu(), Pool2(), PointwiseConv(3, 2)]

    def forward(self, x):
        for part in self.stack:
            x = part.forward(x)
        return x

    def backward(self, g):
        for part in self.stack[::-1]:
            g = part.backward(g)
        return g

np.random.seed(49)
net = Net()
x = np.random.randn(2, 2, 4, 4)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(net, x)
