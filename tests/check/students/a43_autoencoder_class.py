import numpy as np


class AutoEncoder:
    def __init__(self, n_visible, n_code, seed=0):
        r = np.random.RandomState(seed)
        self.We = r.randn(n_visible, n_code) * 0.5
        self.be = np.zeros(n_code)
        self.Wd = r.randn(n_code, n_visible) * 0.5
        self.bd = np.zeros(n_visible)

    def forward(self, X):
        self.X = X
        self.code = np.tanh(X.dot(self.We) + self.be)
        self.recon = 1 / (1 + np.exp(-self.code.dot(self.Wd) - self.bd))
        return self.recon

    def backward(self, d_recon):
        d2 = d_recon * self.recon * (1 - self.recon)
        self.Wd_grad = self.code.T.dot(d2)
        self.bd_grad = d2.sum(0)
        d1 = d2.dot(self.Wd.T) * (1 - self.code) ** 2
        self.We_grad = self.X.T.dot(d1)
        self.be_grad = d1.sum(0)
        return d1.dot(self.We.T)


ae = AutoEncoder(5, 2, seed=43)
X = np.random.RandomState(1).rand(4, 5)


# ---- trial
FAULTY = "d1 = d2.dot(self.Wd.T) * (1 - self.code) ** 2"
RIGHT = "d1 = d2.dot(self.Wd.T) * (1 - self.code ** 2)"
def check(mg):
    return mg.gradcheck(ae, X)
