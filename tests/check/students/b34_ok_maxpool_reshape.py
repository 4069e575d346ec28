import numpy as np


def maxpool(x, size=2):
    N, C, H, W = x.shape
    tiles = x.reshape(N, C, H // size, size, W // size, size)
    out = tiles.max(axis=3).max(axis=4)
    return out, (tiles, out, x.shape)


def maxpool_back(dout, cache):
    tiles, out, shape = cache
    hit = tiles == out[:, :, :, None, :, None]
    # share the gradient if there is a tie
    share = hit / hit.sum(axis=(3, 5), keepdims=True)
    return (share * dout[:, :, :, None, :, None]).reshape(shape)

np.random.seed(36)
x = np.random.randn(2, 2, 4, 4)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(maxpool, x, backward=maxpool_back)
