import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def neg_sampling_loss(center_vec, outside_vecs, target, negatives):
    u_o = outside_vecs[target]
    u_k = outside_vecs[negatives]
    s_pos = sigmoid(u_o @ center_vec)
    s_neg = sigmoid(-u_k @ center_vec)
    loss = -np.log(s_pos) - np.sum(np.log(s_neg))

    grad_center = (s_pos - 1) * u_o + (1 - s_neg) @ u_k
    grad_outside = np.zeros_like(outside_vecs)
    grad_outside[target] = (s_pos - 1) * center_vec
    grad_outside[negatives] += np.outer(1 - s_neg, center_vec)
    return loss, (grad_center, grad_outside)


np.random.seed(14)
U = np.random.randn(6, 3)
v = np.random.randn(3)
negatives = [4, 0, 4, 5, 2]


# ---- trial
FAULTY = "grad_outside[negatives] += np.outer(1 - s_neg, center_vec)"
RIGHT = "np.add.at(grad_outside, negatives, np.outer(1 - s_neg, center_vec))"
def check(mg):
    return mg.gradcheck(neg_sampling_loss, v, U, 1, negatives, argnums=(0, 1))
