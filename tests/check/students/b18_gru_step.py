import numpy as np

np.random.seed(13)
n_h, n_x = 4, 3
Wz, Wr, Wn = [np.random.randn(n_h, n_x) * 0.6 for _ in range(3)]
Uz, Ur, Un = [np.random.randn(n_h, n_h) * 0.6 for _ in range(3)]


def sig(a):
    return 1 / (1 + np.exp(-a))


def gru(h, x):
    z = sig(Wz @ x + Uz @ h)
    r = sig(Wr @ x + Ur @ h)
    n = np.tanh(Wn @ x + Un @ (r * h))
    return (1 - z) * h + z * n, z, r, n


def gru_loss(h, x, goal):
    new_h, z, r, n = gru(h, x)
    d = new_h - goal
    dn_pre = d * z * (1 - n * n)
    dz_pre = d * (n - h) * z * (1 - z)
    drh = Un.T @ dn_pre
    dr_pre = drh * h * r * (1 - r)
    dh = d * (1 - z) + Uz.T @ dz_pre + Ur.T @ dr_pre
    return 0.5 * np.sum(d ** 2), dh

h0, x, goal = np.random.randn(n_h), np.random.randn(n_x), np.random.randn(n_h)


# ---- trial
FAULTY = "dh = d * (1 - z) + Uz.T @ dz_pre + Ur.T @ dr_pre"
RIGHT = "dh = d * (1 - z) + Uz.T @ dz_pre + Ur.T @ dr_pre + drh * r"
def check(mg):
    return mg.gradcheck(gru_loss, h0, x, goal)
