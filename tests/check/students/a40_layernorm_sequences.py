import numpy as np


class LayerNorm:
    def __init__(self, d_model, rng):
        self.params = {"scale": rng.normal(1, 0.3, d_model), "shift": rng.normal(0, 0.3, d_model)}
        self.grads = {}

    def forward(self, x):
        # x: (batch, time, d_model)
        self.x = x
        self.centred = x - x.mean(-1, keepdims=True)
        self.sigma = np.sqrt((self.centred ** 2).mean(-1, keepdims=True) + 1e-6)
        self.z = self.centred / self.sigma
        return self.z * self.params["scale"] + self.params["shift"]

    def backward(self, grad):
        self.grads["shift"] = grad.sum(axis=(0, 1))
        self.grads["scale"] = (grad * self.x).sum(axis=(0, 1))
        dz = grad * self.params["scale"]
        dz_mean = dz.mean(-1, keepdims=True)
        proj = (dz * self.z).mean(-1, keepdims=True)
        return (dz - dz_mean - self.z * proj) / self.sigma


rng = np.random.default_rng(40)
ln = LayerNorm(4, rng)
x = rng.normal(size=(2, 3, 4))


# ---- trial
FAULTY = 'self.grads["scale"] = (grad * self.x).sum(axis=(0, 1))'
RIGHT = 'self.grads["scale"] = (grad * self.z).sum(axis=(0, 1))'
def check(mg):
    return mg.gradcheck(ln, x)
