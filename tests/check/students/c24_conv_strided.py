import numpy as np

rng = np.random.RandomState(24)

def conv_forward(x, w, b, conv_param):
    s, p = conv_param['stride'], conv_param['pad']
    F, C, HH, WW = w.shape
    xp = np.pad(x, ((0, 0), (0, 0), (p, p), (p, p)))
    Ho = (xp.shape[2] - HH) // s + 1
    Wo = (xp.shape[3] - WW) // s + 1
    out = np.zeros((len(x), F, Ho, Wo))
    for n in range(len(x)):
        for f in range(F):
            for i in range(Ho):
                for j in range(Wo):
                    out[n, f, i, j] = np.sum(xp[n, :, i*s:i*s+HH, j*s:j*s+WW] * w[f]) + b[f]
    return out, (xp, w, s, p)

def conv_backward(dout, cache):
    xp, w, s, p = cache
    N, F, Ho, Wo = dout.shape
    HH, WW = w.shape[2:]
    dxp, dw = np.zeros_like(xp), np.zeros_like(w)
    db = dout.sum(axis=(0, 2, 3))
    for n in range(N):
        for f in range(F):
            for i in range(Ho):
                for j in range(Wo):
                    top = i * s
                    left = j
                    dw[f] += xp[n, :, top:top+HH, left:left+WW] * dout[n, f, i, j]
                    dxp[n, :, top:top+HH, left:left+WW] += w[f] * dout[n, f, i, j]
    return dxp[:, :, p:-p, p:-p], dw, db

x, w, b = rng.randn(2, 2, 5, 5), rng.randn(2, 2, 3, 3), rng.randn(2)

# ---- trial
FAULTY = 'left = j'
RIGHT = 'left = j * s'
def check(mg):
    return mg.gradcheck(conv_forward, x, w, b, {'stride': 2, 'pad': 1}, backward=conv_backward)
