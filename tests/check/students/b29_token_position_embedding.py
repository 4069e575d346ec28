import numpy as np


class InputEmbedding:
    def __init__(self, vocab, max_len, dim):
        self.tok = np.random.randn(vocab, dim) * 0.3
        self.pos = np.random.randn(max_len, dim) * 0.3
        self.dim = dim

    def forward(self, ids):
        self.ids = ids
        return self.tok[ids] * np.sqrt(self.dim) + self.pos[:ids.shape[1]]

    def backward(self, dout):
        B, T = self.ids.shape
        self.grad_tok = np.zeros_like(self.tok)
        self.grad_pos = np.zeros_like(self.pos)
        for b in range(B):
            for t in range(T):
                self.grad_tok[self.ids[b, t]] += dout[b, t] * np.sqrt(self.dim)
        self.grad_pos[:T] = dout.mean(axis=0)
        return None  # ids are not differentiable

np.random.seed(40)
embed = InputEmbedding(7, 5, 3)
ids = np.array([[1, 4, 1, 0], [6, 2, 4, 4], [3, 0, 5, 1]])


# ---- trial
FAULTY = "self.grad_pos[:T] = dout.mean(axis=0)"
RIGHT = "self.grad_pos[:T] = dout.sum(axis=0)"
def check(mg):
    return mg.gradcheck(embed, ids)
