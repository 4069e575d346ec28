import numpy as np


def nll_forward(mu, log_var, target):
    var = np.exp(log_var)
    sq = (target - mu) ** 2
    loss = 0.5 * np.mean(log_var + sq / var)
    return loss, (mu, var, sq, target)


def nll_backward(dloss, cache):
    mu, var, sq, target = cache
    n = mu.size
    dmu = dloss * (mu - target) / var / n
    dlog_var = dloss * (1 - sq / var) / 2 * n
    return dmu, dlog_var


np.random.seed(35)
mu = np.random.randn(4, 2)
log_var = np.random.randn(4, 2) * 0.5
target = np.random.randn(4, 2)


# ---- trial
FAULTY = "dlog_var = dloss * (1 - sq / var) / 2 * n"
RIGHT = "dlog_var = dloss * (1 - sq / var) / (2 * n)"
def check(mg):
    return mg.gradcheck(nll_forward, mu, log_var, target, backward=nll_backward)
