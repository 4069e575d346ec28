import numpy as np

np.random.seed(7)

def predict(coef, x):
    return sum(coef[k] * x ** k for k in range(len(coef)))

def error(coef, xs, ys):
    s = 0.0
    for i in range(len(xs)):
        s += (predict(coef, xs[i]) - ys[i]) ** 2
    return s / (2 * len(xs))

def slope(coef, xs, ys):
    n = len(xs)
    d = np.zeros(len(coef))
    for i in range(1, n):
        miss = predict(coef, xs[i]) - ys[i]
        for k in range(len(coef)):
            d[k] += miss * xs[i] ** k
    return d / n

xs = np.linspace(-1, 1, 7)
ys = np.sin(2 * xs)
coef = np.random.randn(4)

# ---- trial
FAULTY = 'for i in range(1, n):'
RIGHT = 'for i in range(n):'
def check(mg):
    return mg.gradcheck(error, coef, xs, ys, grad=slope)
