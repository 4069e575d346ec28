import numpy as np


def score_forward(E_in, E_out, centres, contexts):
    """dot product for each (centre, context) pair"""
    v = E_in[centres]
    u = E_out[contexts]
    scores = np.sum(u * v, axis=1)
    return scores, (u, v, centres, contexts, E_in.shape)


def score_backward(dscores, cache):
    v, u, centres, contexts, shape = cache
    dE_in = np.zeros(shape)
    dE_out = np.zeros(shape)
    for n in range(len(centres)):
        dE_in[centres[n]] += dscores[n] * u[n]
        dE_out[contexts[n]] += dscores[n] * v[n]
    return dE_in, dE_out


rng = np.random.default_rng(34)
E_in = rng.normal(size=(5, 3))
E_out = rng.normal(size=(5, 3))
centres = np.array([0, 0, 2, 3, 3, 4])
contexts = np.array([1, 2, 0, 2, 4, 3])


# ---- trial
FAULTY = "v, u, centres, contexts, shape = cache"
RIGHT = "u, v, centres, contexts, shape = cache"
def check(mg):
    return mg.gradcheck(score_forward, E_in, E_out, centres, contexts, backward=score_backward)
