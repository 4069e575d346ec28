import numpy as np


def conv(image, kernels, bias, hp):
    s, p = hp["stride"], hp["pad"]
    padded = np.pad(image, ((0, 0), (p, p), (p, p)), "constant")
    n_f, _, f, _ = kernels.shape
    side = int((padded.shape[1] - f) / s) + 1
    out = np.zeros((n_f, side, side))
    for n in range(n_f):
        for y in range(side):
            for x in range(side):
                out[n, y, x] = np.sum(kernels[n] * padded[:, y * s:y * s + f, x * s:x * s + f]) + bias[n]
    return out, (padded, kernels, s, p)


def conv_back(dout, cache):
    padded, kernels, s, p = cache
    n_f, _, f, _ = kernels.shape
    dpadded = np.zeros(padded.shape)
    dk = np.zeros(kernels.shape)
    dbias = np.zeros(n_f)
    for n in range(n_f):
        dbias[n] = np.sum(dout[n])
        for y in range(dout.shape[1]):
            for x in range(dout.shape[2]):
                dk[n] += dout[n, y, x] * padded[:, y * s:y * s + f, x * s:x * s + f]
                dpadded[:, y * s:y * s + f, x * s:x * s + f] += dout[n, y, x] * kernels[n]
    size = padded.shape[1] - 2 * p
    dimage = dpadded[:, :size, :size]
    return dimage, dk, dbias

np.random.seed(34)
image, kernels, bias = np.random.randn(2, 4, 4), np.random.randn(2, 2, 3, 3), np.random.randn(2)


# ---- trial
FAULTY = "dimage = dpadded[:, :size, :size]"
RIGHT = "dimage = dpadded[:, p:p + size, p:p + size]"
def check(mg):
    return mg.gradcheck(conv, image, kernels, bias, {"stride": 1, "pad": 1}, backward=conv_back)
