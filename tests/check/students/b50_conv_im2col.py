import numpy as np


def im2col(x, k, stride):
    N, C, H, W = x.shape
    oh, ow = (H - k) // stride + 1, (W - k) // stride + 1
    cols = np.zeros((N, oh, ow, C * k * k))
    for i in range(oh):
        for j in range(ow):
            cols[:, i, j] = x[:, :, i * stride:i * stride + k, j * stride:j * stride + k].reshape(N, -1)
    return cols.reshape(N * oh * ow, -1), oh, ow


def col2im(dcols, shape, k, stride, oh, ow):
    N, C, H, W = shape
    dcols = dcols.reshape(N, oh, ow, C, k, k)
    img = np.zeros(shape)
    for i in range(oh):
        for j in range(ow):
            img[:, :, i * stride:i * stride + k, j * stride:j * stride + k] += dcols[:, i, j]
    return img


def conv_forward(x, w, b, stride=2, pad=1):
    F, _, k, _ = w.shape
    xp = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)), mode="constant")
    cols, oh, ow = im2col(xp, k, stride)
    out = cols.dot(w.reshape(F, -1).T) + b
    out = out.reshape(len(x), oh, ow, F).transpose(0, 3, 1, 2)
    return out, (xp.shape, cols, w, stride, pad)


def conv_backward(dout, cache):
    shape, cols, w, stride, pad = cache
    N, F, oh, ow = dout.shape
    flat = dout.reshape(-1, F)
    db = dout.sum(axis=(0, 2, 3))
    dw = flat.T.dot(cols).reshape(w.shape)
    dxp = col2im(flat.dot(w.reshape(F, -1)), shape, w.shape[2], stride, oh, ow)
    return dxp[:, :, pad:-pad, pad:-pad], dw, db

np.random.seed(25)
x, w, b = np.random.randn(2, 2, 5, 5), np.random.randn(3, 2, 3, 3), np.random.randn(3)


# ---- trial
FAULTY = "flat = dout.reshape(-1, F)"
RIGHT = "flat = dout.transpose(0, 2, 3, 1).reshape(-1, F)"
def check(mg):
    return mg.gradcheck(conv_forward, x, w, b, backward=conv_backward)
