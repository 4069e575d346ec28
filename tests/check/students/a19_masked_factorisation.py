import numpy as np

R = np.array([[5, 3, 0, 1],
              [4, 0, 0, 1],
              [1, 1, 0, 5],
              [1, 0, 0, 4],
              [0, 1, 5, 4]], dtype=float)
observed = R > 0


def cofi(U, V, lam=0.1):
    diff = U @ V.T - R
    J = 0.5 * np.sum(observed * diff ** 2)
    J += lam / 2 * (np.sum(U ** 2) + np.sum(V ** 2))
    U_grad = (diff * observed) @ V + lam * U
    V_grad = diff.T @ U + lam * V
    return J, [U_grad, V_grad]


rng = np.random.default_rng(19)
U = rng.normal(size=(5, 2))
V = rng.normal(size=(4, 2))


# ---- trial
FAULTY = "V_grad = diff.T @ U + lam * V"
RIGHT = "V_grad = (diff * observed).T @ U + lam * V"
def check(mg):
    return mg.gradcheck(cofi, U, V, argnums=(0, 1))
