import numpy as np

rng = np.random.RandomState(33)

class BatchNorm:
    def __init__(self, dim):
        self.gamma = 1 + 0.3 * rng.randn(dim)
        self.beta = np.zeros(dim)
        self.running_mean = np.zeros(dim)

    def forward(self, x):
        self.x = x
        mean = x.mean(0)
        self.running_mean = 0.9 * self.running_mean + 0.1 * mean
        self.std = np.sqrt(x.var(0) + 1e-5)
        self.x_norm = (x - mean) / self.std
        return self.gamma * self.x_norm + self.beta

    def backward(self, grad):
        n = len(grad)
        self.grad_gamma = (grad * self.x).sum(0)
        self.grad_beta = grad.sum(0)
        g = grad * self.gamma
        return (n * g - g.sum(0) - self.x_norm * (g * self.x_norm).sum(0)) / (n * self.std)

bn = BatchNorm(3)
batch = 2 * rng.randn(6, 3) + 1

# ---- trial
FAULTY = 'self.grad_gamma = (grad * self.x).sum(0)'
RIGHT = 'self.grad_gamma = (grad * self.x_norm).sum(0)'
def check(mg):
    return mg.gradcheck(bn, batch)
