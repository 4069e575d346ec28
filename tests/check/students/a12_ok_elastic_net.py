import numpy as np

l1, l2 = 0.1, 0.05


def loss_fn(coef, intercept, X, y):
    pred = X.dot(coef) + intercept
    return float(np.mean((y - pred) ** 2) + l1 * np.abs(coef).sum() + l2 * coef.dot(coef))


def grad_fn(coef, intercept, X, y):
    n, d = X.shape
    pred = X.dot(coef) + intercept
    d_coef = np.zeros(d)
    for j in range(d):
        d_coef[j] = -2 / n * np.sum(X[:, j] * (y - pred))
        if coef[j] > 0:
            d_coef[j] += l1
        else:
            d_coef[j] -= l1
    d_coef += 2 * l2 * coef
    d_intercept = -2 * np.mean(y - pred)
    return d_coef, d_intercept


np.random.seed(12)
X = np.random.randn(9, 4) * [1, 10, 100, 0.1]
y = np.random.randn(9) * 20
coef = np.array([0.5, -0.2, 0.03, -2.0])


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(loss_fn, coef, 1.0, X, y, grad=grad_fn, argnums=(0, 1))
