import numpy as np


def make_problem(X, y, delta=1.5):
    def loss(theta):
        r = y - X @ theta
        small = np.abs(r) <= delta
        per_point = np.where(small, 0.5 * r ** 2, delta * (np.abs(r) - 0.5 * delta))
        return per_point.mean()

    def grad(theta):
        r = y - X @ theta
        inside = np.abs(r) <= delta
        psi = np.where(inside, r, np.sign(r))
        return -X.T @ psi / len(y)

    return loss, grad


rng = np.random.default_rng(7)
xs = np.linspace(-2, 2, 14)
ys = 1 + 2 * xs + rng.normal(scale=0.3, size=14)
ys[3] += 9  # outlier
loss, grad = make_problem(np.c_[np.ones_like(xs), xs], ys)
theta = np.array([0.5, 1.2])


# ---- trial
FAULTY = "psi = np.where(inside, r, np.sign(r))"
RIGHT = "psi = np.where(inside, r, delta * np.sign(r))"
def check(mg):
    return mg.gradcheck(loss, theta, grad=grad)
