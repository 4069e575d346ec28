import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class GRU:
    def __init__(self, n_in, n_hid):
        self.n_hid = n_hid
        self.Wz = np.random.randn(n_hid + n_in, n_hid) * 0.6
        self.Wr = np.random.randn(n_hid + n_in, n_hid) * 0.6
        self.Wc = np.random.randn(n_hid + n_in, n_hid) * 0.6

    def forward(self, seq):
        h = np.zeros((seq.shape[0], self.n_hid))
        self.steps, outs = [], []
        for t in range(seq.shape[1]):
            hx = np.concatenate((h, seq[:, t]), axis=1)
            z, r = sigmoid(hx @ self.Wz), sigmoid(hx @ self.Wr)
            rx = np.concatenate((r * h, seq[:, t]), axis=1)
            cand = np.tanh(rx @ self.Wc)
            self.steps.append((h, hx, rx, z, r, cand))
            h = z * h + (1 - z) * cand
            outs.append(h)
        return np.stack(outs, axis=1)

    def backward(self, douts):
        n = self.n_hid
        self.dWz, self.dWr, self.dWc = (np.zeros_like(self.Wz) for _ in range(3))
        dh, dxs = 0, []
        for t in reversed(range(len(self.steps))):
            h_prev, hx, rx, z, r, cand = self.steps[t]
            dh = dh + douts[:, t]
            dc = dh * (1 - z) * (1 - cand ** 2)
            dz = dh * (cand - h_prev) * z * (1 - z)
            drx = dc @ self.Wc.T
            dr = drx[:, :n] * h_prev * r * (1 - r)
            self.dWc += rx.T @ dc
            self.dWz += hx.T @ dz
            self.dWr += hx.T @ dr
            dhx = dz @ self.Wz.T + dr @ self.Wr.T
            dxs.append(dhx[:, n:] + drx[:, n:])
            dh = dh * z + drx[:, :n] * r + dhx[:, :n]
        return np.stack(dxs[::-1], axis=1)

np.random.seed(41)
gru = GRU(2, 3)
seq = np.random.randn(2, 3, 2)


# ---- trial
FAULTY = "dz = dh * (cand - h_prev) * z * (1 - z)"
RIGHT = "dz = dh * (h_prev - cand) * z * (1 - z)"
def check(mg):
    return mg.gradcheck(gru, seq)
