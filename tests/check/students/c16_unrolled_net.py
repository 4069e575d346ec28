import numpy as np

np.random.seed(16)

n_in, n_hid, n_out = 3, 4, 2

def g(z):
    return 1 / (1 + np.exp(-z))

def nnCost(nn_params, X, Y, lmbda):
    cut = n_hid * (n_in + 1)
    Theta1 = nn_params[:cut].reshape(n_hid, n_in + 1)
    Theta2 = nn_params[cut:].reshape(n_out, n_hid + 1)
    m = X.shape[0]
    a1 = np.c_[np.ones(m), X]
    z2 = a1 @ Theta1.T
    a2 = np.c_[np.ones(m), g(z2)]
    a3 = g(a2 @ Theta2.T)
    J = -np.sum(Y * np.log(a3) + (1 - Y) * np.log(1 - a3)) / m
    J += lmbda / (2 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))

    d3 = a3 - Y
    d2 = (d3 @ Theta2[:, :-1]) * g(z2) * (1 - g(z2))
    D1 = d2.T @ a1 / m
    D2 = d3.T @ a2 / m
    D1[:, 1:] += lmbda / m * Theta1[:, 1:]
    D2[:, 1:] += lmbda / m * Theta2[:, 1:]
    return J, np.concatenate([D1.ravel(), D2.ravel()])

nn_params = 0.5 * np.random.randn(26)
X = np.random.randn(5, 3)
Y = np.eye(2)[[0, 1, 1, 0, 1]]

# ---- trial
FAULTY = 'd2 = (d3 @ Theta2[:, :-1]) * g(z2) * (1 - g(z2))'
RIGHT = 'd2 = (d3 @ Theta2[:, 1:]) * g(z2) * (1 - g(z2))'
def check(mg):
    return mg.gradcheck(nnCost, nn_params, X, Y, 1.0)
