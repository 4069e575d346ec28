import numpy as np

keep_prob = 0.8
np.random.seed(23)
X = np.random.randn(3, 8)
Y = (np.random.rand(1, 8) > 0.5) * 1.0
D1 = np.random.rand(5, 8) < keep_prob  # drawn once so the check is repeatable


def model(p):
    m = X.shape[1]
    Z1 = np.dot(p["W1"], X) + p["b1"]
    T1 = np.tanh(Z1)
    A1 = T1 * D1 / keep_prob
    Z2 = np.dot(p["W2"], A1) + p["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    cost = -np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2))

    dZ2 = (A2 - Y) / m
    dW2 = np.dot(dZ2, A1.T)
    db2 = np.sum(dZ2, axis=1, keepdims=True)
    dA1 = np.dot(p["W2"].T, dZ2)
    dA1 = dA1 * D1 / keep_prob
    dZ1 = dA1 * (1 - np.power(A1, 2))
    dW1 = np.dot(dZ1, X.T)
    db1 = np.sum(dZ1, axis=1, keepdims=True)
    return cost, {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}


parameters = {"W1": np.random.randn(5, 3) * 0.7, "b1": np.zeros((5, 1)),
              "W2": np.random.randn(1, 5) * 0.7, "b2": np.zeros((1, 1))}


# ---- trial
FAULTY = "dZ1 = dA1 * (1 - np.power(A1, 2))"
RIGHT = "dZ1 = dA1 * (1 - np.power(T1, 2))"
def check(mg):
    return mg.gradcheck(model, parameters)
