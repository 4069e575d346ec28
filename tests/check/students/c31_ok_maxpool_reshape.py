import numpy as np

np.random.seed(31)

def maxpool(imgs):
    N, C, H, W = imgs.shape
    tiles = imgs.reshape(N, C, H // 2, 2, W // 2, 2)
    out = tiles.max(axis=3).max(axis=4)
    return out, (imgs, out)

def blow_up(a):
    return a.repeat(2, axis=2).repeat(2, axis=3)

def maxpool_back(dout, cache):
    imgs, out = cache
    winners = imgs == blow_up(out)
    return blow_up(dout) * winners

imgs = np.random.randn(2, 2, 4, 6)

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(maxpool, imgs, backward=maxpool_back)
