import numpy as np

rng = np.random.RandomState(15)

def sigmoid(x):
    return 1. / (1. + np.exp(-x))

def neg_sampling(v_c, U, outside, negatives):
    s = sigmoid(U[outside].dot(v_c))
    cost = -np.log(s)
    gradCenter = (s - 1) * U[outside]
    for k in negatives:
        s_k = sigmoid(-U[k].dot(v_c))
        cost -= np.log(s_k)
        gradCenter += (s_k - 1) * U[k]
    return cost, gradCenter

U, v_c = rng.randn(6, 3), rng.randn(3)

# ---- trial
FAULTY = 'gradCenter += (s_k - 1) * U[k]'
RIGHT = 'gradCenter -= (s_k - 1) * U[k]'
def check(mg):
    return mg.gradcheck(neg_sampling, v_c, U, 2, [0, 4, 4, 5])
