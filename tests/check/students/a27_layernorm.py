import numpy as np


def ln_fwd(x, g, b):
    mean = x.mean(axis=1, keepdims=True)
    rstd = 1.0 / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
    norm = (x - mean) * rstd
    cache = {"norm": norm, "rstd": rstd, "g": g}
    return norm * g + b, cache


def ln_bwd(dy, cache):
    norm, rstd, g = cache["norm"], cache["rstd"], cache["g"]
    db = dy.sum(axis=0)
    dg = (dy * norm).sum(axis=0)
    dnorm = dy * g
    term1 = dnorm.mean(axis=0, keepdims=True)
    term2 = norm * (dnorm * norm).mean(axis=1, keepdims=True)
    dx = rstd * (dnorm - term1 - term2)
    return dx, dg, db


rng = np.random.default_rng(27)
x = rng.normal(size=(3, 5))
g = 1 + 0.2 * rng.normal(size=5)
b = np.zeros(5)


# ---- trial
FAULTY = "term1 = dnorm.mean(axis=0, keepdims=True)"
RIGHT = "term1 = dnorm.mean(axis=1, keepdims=True)"
def check(mg):
    return mg.gradcheck(ln_fwd, x, g, b, backward=ln_bwd)
