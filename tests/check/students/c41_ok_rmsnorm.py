import numpy as np

np.random.seed(41)

class RMSNorm:
    def __init__(self, d):
        self.scale = 1 + 0.2 * np.random.randn(d)

    def forward(self, x):
        self.rms = np.sqrt(np.mean(x ** 2, axis=-1, keepdims=True) + 1e-6)
        self.u = x / self.rms
        return self.u * self.scale

    def backward(self, dy):
        self.grad_scale = np.einsum('btd,btd->d', dy, self.u)
        du = dy * self.scale
        return (du - self.u * np.mean(du * self.u, axis=-1, keepdims=True)) / self.rms

norm = RMSNorm(4)
x = np.random.randn(2, 3, 4)

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(norm, x)
