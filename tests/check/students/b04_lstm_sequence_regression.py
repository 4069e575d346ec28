import numpy as np

H = 3


def sigm(v):
    return 1. / (1. + np.exp(-v))


def lstm_loss(W, b, inputs, targets):
    h, c = np.zeros(H), np.zeros(H)
    tape = []
    loss = 0
    for x, y in zip(inputs, targets):
        v = np.concatenate([h, x])
        a = W.dot(v) + b
        i, f, o, g = sigm(a[:H]), sigm(a[H:2 * H]), sigm(a[2 * H:3 * H]), np.tanh(a[3 * H:])
        c_old = c
        c = f * c_old + i * g
        h = o * np.tanh(c)
        loss += 0.5 * np.sum((h - y) ** 2)
        tape.append((v, i, f, o, g, c_old, c, h - y))

    dW, db = np.zeros_like(W), np.zeros_like(b)
    dh_next, dc_next = np.zeros(H), np.zeros(H)
    for v, i, f, o, g, c_old, c, err in tape[::-1]:
        dh = err + dh_next
        dc = dc_next + dh * o * (1 - np.tanh(c) ** 2)
        di = dc * g * i * (1 - i)
        df = dc * c_old * f * (1 - f)
        do = dh * np.tanh(c) * o * (1 - o)
        dg = dc * i * (1 - g ** 2)
        da = np.concatenate([di, df, do, dg])
        dW += np.outer(da, v)
        db += da
        dh_next = W.T.dot(da)[:H]
        dc_next = dc
    return loss, [dW, db]

np.random.seed(16)
W = np.random.randn(4 * H, H + 2) * 0.5
b = np.random.randn(4 * H) * 0.1
inputs, targets = np.random.randn(4, 2), np.random.randn(4, H)


# ---- trial
FAULTY = "dc_next = dc"
RIGHT = "dc_next = dc * f"
def check(mg):
    return mg.gradcheck(lstm_loss, W, b, inputs, targets, argnums=(0, 1))
