import numpy as np


def unit(v):
    length = np.sqrt((v * v).sum(1, keepdims=True))
    return v / length, length


def unit_back(g, u, length):
    return g / length


def cosine_triplet(a, p, n, margin=0.4):
    ua, la = unit(a)
    up, lp = unit(p)
    un, ln = unit(n)
    gap = margin - (ua * up).sum(1) + (ua * un).sum(1)
    loss = np.clip(gap, 0, None).sum()
    on = (gap > 0).astype(float).reshape(-1, 1)
    ga = unit_back(on * (un - up), ua, la)
    gp = unit_back(-on * ua, up, lp)
    gn = unit_back(on * ua, un, ln)
    return loss, (ga, gp, gn)

np.random.seed(21)
a, p, n = np.random.randn(3, 5, 4)


# ---- trial
FAULTY = "return g / length"
RIGHT = "return (g - u * (g * u).sum(1, keepdims=True)) / length"
def check(mg):
    return mg.gradcheck(cosine_triplet, a, p, n, argnums=(0, 1, 2))
