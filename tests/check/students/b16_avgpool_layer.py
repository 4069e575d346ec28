import numpy as np


class AveragePooling:
    def __init__(self, size, stride):
        self.size = size
        self.stride = stride

    def windows(self, H, W):
        for i, top in enumerate(range(0, H - self.size + 1, self.stride)):
            for j, left in enumerate(range(0, W - self.size + 1, self.stride)):
                yield i, j, slice(top, top + self.size), slice(left, left + self.size)

    def forward(self, x):
        self.in_shape = x.shape
        C, H, W = x.shape
        out = np.zeros((C, (H - self.size) // self.stride + 1, (W - self.size) // self.stride + 1))
        for i, j, rows, cols in self.windows(H, W):
            out[:, i, j] = np.mean(x[:, rows, cols], axis=(1, 2))
        return out

    def backward(self, grad):
        dx = np.zeros(self.in_shape)
        for i, j, rows, cols in self.windows(*self.in_shape[1:]):
            each = grad[:, i, j] / (self.size * 2)
            dx[:, rows, cols] += each.reshape(-1, 1, 1)
        return dx

np.random.seed(39)
pool = AveragePooling(3, 2)
x = np.random.randn(2, 5, 5)


# ---- trial
FAULTY = "each = grad[:, i, j] / (self.size * 2)"
RIGHT = "each = grad[:, i, j] / (self.size ** 2)"
def check(mg):
    return mg.gradcheck(pool, x)
