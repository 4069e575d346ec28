import numpy as np
import math


def sigmoid(t):
    return 1.0 / (1.0 + math.exp(-t))


def logistic_loss(w, data, labels):
    """labels are -1 or +1"""
    total = 0.0
    for x_i, y_i in zip(data, labels):
        total += math.log(1 + math.exp(-y_i * np.dot(w, x_i)))
    return total / len(labels)


def logistic_gradient(w, data, labels):
    grad = np.zeros(len(w))
    for x_i, y_i in zip(data, labels):
        margin = y_i * np.dot(w, x_i)
        weight = sigmoid(margin)
        grad -= weight * y_i * x_i
    return grad / len(labels)


np.random.seed(3)
data = np.random.randn(8, 3)
labels = np.array([1, -1, -1, 1, 1, -1, 1, -1])
w = np.random.randn(3)


# ---- trial
FAULTY = "weight = sigmoid(margin)"
RIGHT = "weight = sigmoid(-margin)"
def check(mg):
    return mg.gradcheck(logistic_loss, w, data, labels, grad=logistic_gradient)
