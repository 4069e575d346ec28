import numpy as np


def correlate_same(im, k):
    r = k.shape[0] // 2
    padded = np.pad(im, r)
    res = np.zeros(im.shape)
    for dy in range(k.shape[0]):
        for dx in range(k.shape[1]):
            res += k[dy, dx] * padded[dy:dy + im.shape[0], dx:dx + im.shape[1]]
    return res


def deblur_cost(guess, psf, blurry, alpha=0.1):
    resid = correlate_same(guess, psf) - blurry
    jumps = np.diff(guess, axis=1)
    cost = 0.5 * np.sum(resid ** 2) + alpha * np.sum(np.sqrt(jumps ** 2 + 1e-2))
    grad = correlate_same(resid, np.rot90(psf, 2))
    t = alpha * jumps / np.sqrt(jumps ** 2 + 1e-2)
    grad[:, 1:] += t
    grad[:, :-1] -= t
    return float(cost), grad

np.random.seed(24)
guess, blurry, psf = np.random.rand(4, 5), np.random.rand(4, 5), np.random.rand(3, 3)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(deblur_cost, guess, psf, blurry)
