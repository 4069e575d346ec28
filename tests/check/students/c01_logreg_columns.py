import numpy as np

np.random.seed(1)

def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def cost_fn(w, b, X, Y):
    m = X.shape[1]
    A = sigmoid(np.dot(w.T, X) + b)
    cost = -1 / m * np.sum(Y * np.log(A) + (1 - Y) * np.log(1 - A))
    return float(cost)

def grads_fn(w, b, X, Y):
    m = X.shape[1]  # number of examples
    A = sigmoid(np.dot(w.T, X) + b)
    dw = 1 / m * np.dot(X, (A - Y).T)
    db = 1 / m * np.sum(Y - A)
    return dw, db

X = np.random.randn(3, 7)
Y = np.array([[1, 0, 0, 1, 1, 0, 1]])
w = np.random.randn(3, 1) * 0.5
b = 0.2

# ---- trial
FAULTY = 'db = 1 / m * np.sum(Y - A)'
RIGHT = 'db = 1 / m * np.sum(A - Y)'
def check(mg):
    return mg.gradcheck(cost_fn, w, b, X, Y, grad=grads_fn, argnums=(0, 1))
