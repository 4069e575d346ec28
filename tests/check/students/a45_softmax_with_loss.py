import numpy as np


class SoftmaxWithLoss:
    def __init__(self, labels):
        self.labels = labels
        self.probs = None

    def forward(self, logits):
        n = logits.shape[0]
        e = np.exp(logits - np.max(logits, axis=1, keepdims=True))
        self.probs = e / np.sum(e, axis=1, keepdims=True)
        picked = self.probs[:, self.labels]
        return -np.sum(np.log(picked)) / n

    def backward(self, dout=1):
        n = self.probs.shape[0]
        dx = self.probs.copy()
        dx[np.arange(n), self.labels] -= 1
        return dout * dx / n


np.random.seed(45)
logits = np.random.randn(5, 4)
last_layer = SoftmaxWithLoss(np.array([0, 3, 1, 1, 2]))


# ---- trial
FAULTY = "picked = self.probs[:, self.labels]"
RIGHT = "picked = self.probs[np.arange(n), self.labels]"
def check(mg):
    return mg.gradcheck(last_layer, logits)
