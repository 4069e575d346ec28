import numpy as np


def sentence_loss(model, tokens, label):
    emb, filt, out_w = model
    width = 2
    x = emb[tokens]
    windows = np.array([x[t:t + width].ravel() for t in range(len(tokens) - width + 1)])
    act = np.tanh(windows @ filt)
    best = act.argmax(axis=0)
    feats = act.max(axis=0)
    p = 1 / (1 + np.exp(-feats @ out_w))
    loss = -np.log(p) if label == 1 else -np.log(1 - p)

    d_out_w = (p - label) * feats
    d_act = np.zeros(act.shape)
    d_act[best] = (p - label) * out_w
    d_pre = d_act * (1 - act ** 2)
    d_filt = windows.T @ d_pre
    d_windows = d_pre @ filt.T
    d_emb = np.zeros(emb.shape)
    for t in range(len(windows)):
        pieces = d_windows[t].reshape(width, -1)
        for k in range(width):
            d_emb[tokens[t + k]] += pieces[k]
    return loss, [d_emb, d_filt, d_out_w]

rng = np.random.RandomState(19)
model = [rng.randn(6, 3) * 0.7, rng.randn(6, 4) * 0.5, rng.randn(4)]
tokens = [2, 0, 5, 2, 3, 1]


# ---- trial
FAULTY = "d_act[best] = (p - label) * out_w"
RIGHT = "d_act[best, np.arange(len(best))] = (p - label) * out_w"
def check(mg):
    return mg.gradcheck(sentence_loss, model, tokens, 1)
