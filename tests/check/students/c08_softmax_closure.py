import numpy as np

np.random.seed(8)

def make_objective(data, classes, k, decay):
    onehot = np.eye(k)[classes]

    def softmax(s):
        e = np.exp(s - s.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def f(W):
        p = softmax(data @ W)
        return -np.sum(onehot * np.log(p)) / len(data) + 0.5 * decay * np.sum(W * W)

    def df(W):
        p = softmax(data @ W)
        g = data.T @ (p - onehot)
        g /= data.shape[1]
        g += decay * W
        return g

    return f, df

f, df = make_objective(np.random.randn(7, 4), np.array([0, 2, 1, 1, 0, 2, 2]), 3, 0.05)
W = np.random.randn(4, 3)

# ---- trial
FAULTY = 'g /= data.shape[1]'
RIGHT = 'g /= data.shape[0]'
def check(mg):
    return mg.gradcheck(f, W, grad=df)
