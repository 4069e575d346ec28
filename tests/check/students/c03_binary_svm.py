import numpy as np

rng = np.random.RandomState(3)

C = 2.0

def hinge(w, pts, labels):
    total = 0
    for p, t in zip(pts, labels):
        total += max(0, 1 - t * np.dot(w, p))
    return 0.5 * np.dot(w, w) + C * total / len(pts)

def hinge_grad(w, pts, labels):
    g = np.zeros(len(w))
    for p, t in zip(pts, labels):
        # only support vectors count
        if t * np.dot(w, p) < 0:
            g -= t * p
    return w + C * g / len(pts)

pts = rng.randn(12, 3)
labels = np.array([1, -1] * 6)
w = rng.randn(3) * 0.7

# ---- trial
FAULTY = 'if t * np.dot(w, p) < 0:'
RIGHT = 'if t * np.dot(w, p) < 1:'
def check(mg):
    return mg.gradcheck(hinge, w, pts, labels, grad=hinge_grad)
