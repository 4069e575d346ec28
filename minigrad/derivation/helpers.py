"""The functions that NumPy lacks, as the source of a derivation defines them."""

HELPERS = {
    "sigmoid": "(z):\n    return 1 / (1 + np.exp(-z))",
    "softplus": "(z):\n    return np.logaddexp(0, z)",
    "relu": "(z):\n    return np.maximum(z, 0)",
    "softmax": """(z, axis=None):
    e = np.exp(z - np.max(z, axis=axis, keepdims=True))
    return e / np.sum(e, axis=axis, keepdims=True)""",
    "log_softmax": """(z, axis=None):
    z = z - np.max(z, axis=axis, keepdims=True)
    return z - np.log(np.sum(np.exp(z), axis=axis, keepdims=True))""",
    "logsumexp": """(z, axis=None, keepdims=False):
    return np.logaddexp.reduce(z, axis=axis, keepdims=keepdims)""",
    "scatter": """(g, index, shape):
    total = np.zeros(shape)
    np.add.at(total, index, g)
    return total""",
    "assign": """(x, index, value):
    x = np.array(x, float)
    x[index] = value
    return x""",
}
