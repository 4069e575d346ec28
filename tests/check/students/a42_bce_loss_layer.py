import numpy as np


class BinaryCrossEntropy:
    def __init__(self, targets):
        self.t = targets

    def forward(self, p):
        self.p = np.clip(p, 1e-7, 1 - 1e-7)
        losses = -(self.t * np.log(self.p) + (1 - self.t) * np.log(1 - self.p))
        return losses.mean()

    def backward(self, dout=1.0):
        count = len(self.p)
        dp = -self.t / self.p + (1 - self.t) / (1 - self.p)
        return dout * dp / count


rng = np.random.default_rng(42)
tags = rng.integers(0, 2, size=(5, 3))  # multi-label
probs = rng.uniform(0.1, 0.9, size=(5, 3))
criterion = BinaryCrossEntropy(tags)


# ---- trial
FAULTY = "count = len(self.p)"
RIGHT = "count = self.p.size"
def check(mg):
    return mg.gradcheck(criterion, probs)
