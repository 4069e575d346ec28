import numpy as np

np.random.seed(26)

def embed_forward(tokens, table):
    return table[tokens], (tokens, table)

def embed_backward(dout, cache):
    tokens, table = cache
    dtable = np.zeros_like(table)
    dtable[tokens] += dout
    return dtable

tokens = np.array([[0, 3, 1, 3], [2, 1, 0, 4]])
table = np.random.randn(6, 3)

# ---- trial
FAULTY = 'dtable[tokens] += dout'
RIGHT = 'np.add.at(dtable, tokens, dout)'
def check(mg):
    return mg.gradcheck(embed_forward, tokens, table, backward=embed_backward, argnums=1)
