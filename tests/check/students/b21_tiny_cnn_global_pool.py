import numpy as np


def feature_maps(img, filters):
    nf, k, _ = filters.shape
    rows, cols = img.shape[0] - k + 1, img.shape[1] - k + 1
    maps = np.zeros((nf, rows, cols))
    for f in range(nf):
        for r in range(rows):
            for c in range(cols):
                maps[f, r, c] = np.sum(img[r:r + k, c:c + k] * filters[f])
    return maps


def cnn_loss(img, filters, head, label):
    pooled = np.maximum(feature_maps(img, filters), 0).mean(axis=(1, 2))
    scores = head @ pooled
    return np.log(np.exp(scores).sum()) - scores[label]


def cnn_grad(img, filters, head, label):
    maps = feature_maps(img, filters)
    pooled = np.maximum(maps, 0).mean(axis=(1, 2))
    p = np.exp(head @ pooled)
    p /= p.sum()
    p[label] -= 1
    d_head = np.outer(p, pooled)
    d_pooled = head.T @ p
    nf, rows, cols = maps.shape
    k = filters.shape[1]
    d_maps = (maps > 0) * d_pooled[:, None, None] / img.size
    d_filters = np.zeros_like(filters)
    for f in range(nf):
        for r in range(rows):
            for c in range(cols):
                d_filters[f] += d_maps[f, r, c] * img[r:r + k, c:c + k]
    return d_filters, d_head

np.random.seed(11)
img = np.random.randn(5, 6)
filters = np.random.randn(2, 3, 3) * 0.5
head = np.random.randn(3, 2)


# ---- trial
FAULTY = "d_maps = (maps > 0) * d_pooled[:, None, None] / img.size"
RIGHT = "d_maps = (maps > 0) * d_pooled[:, None, None] / (rows * cols)"
def check(mg):
    return mg.gradcheck(cnn_loss, img, filters, head, 1, grad=cnn_grad, argnums=(1, 2))
