import numpy as np


class HiddenLayer:
    def __init__(self, n_in, n_out, batch_size, keep=0.7):
        self.W = np.random.randn(n_in, n_out)
        self.b = np.random.randn(n_out) * 0.1
        # same mask every time while debugging
        self.mask = np.random.binomial(1, keep, (batch_size, n_out)) / keep

    def forward(self, x):
        self.x = x
        self.z = np.dot(x, self.W) + self.b
        return np.maximum(self.z, 0) * self.mask

    def backward(self, grad_out):
        grad_a = grad_out * self.mask
        grad_z = grad_a * (grad_a > 0)
        self.grad_W = np.dot(self.x.T, grad_z)
        self.grad_b = np.sum(grad_z, axis=0)
        grad_x = np.dot(grad_z, self.W.T)
        return grad_x


np.random.seed(48)
hidden = HiddenLayer(3, 4, batch_size=6)
x = np.random.randn(6, 3)


# ---- trial
FAULTY = "grad_z = grad_a * (grad_a > 0)"
RIGHT = "grad_z = grad_a * (self.z > 0)"
def check(mg):
    return mg.gradcheck(hidden, x)
