import numpy as np

rng = np.random.RandomState(42)

class Gated:
    def __init__(self, n, m, eta=0.01):
        self.A, self.B = rng.randn(m, n), rng.randn(m, n)
        self.eta = eta

    def forward(self, x):
        self.x = x
        self.val = self.A.dot(x)
        self.gate = 1 / (1 + np.exp(-self.B.dot(x)))
        return self.val * self.gate

    def backward(self, err):
        e_val = err * self.gate
        e_gate = e_val * self.val * (1 - self.gate)
        passed = self.A.T.dot(e_val) + self.B.T.dot(e_gate)
        self.A = self.A - self.eta * e_val.dot(self.x.T)
        self.B += -self.eta * e_gate.dot(self.x.T)
        return passed

glu = Gated(3, 2)
x = rng.randn(3, 4)

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(glu, x)
