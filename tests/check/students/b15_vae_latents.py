import numpy as np

rng = np.random.default_rng(6)
x = rng.normal(size=(4, 5))
decoder = rng.normal(size=(2, 5)) * 0.5
noise = rng.normal(size=(4, 2))  # fixed so the check is repeatable


def sample(mu, logvar):
    return mu + np.exp(0.5 * logvar) * noise


def neg_elbo(mu, logvar):
    recon = 0.5 * np.sum((sample(mu, logvar) @ decoder - x) ** 2)
    kl = -0.5 * np.sum(1 + logvar - mu ** 2 + np.exp(logvar))
    return (recon + kl) / len(x)


def neg_elbo_grad(mu, logvar):
    dz = (sample(mu, logvar) @ decoder - x) @ decoder.T
    dmu = dz + mu
    dlogvar = dz * noise * 0.5 * np.exp(0.5 * logvar)
    dlogvar += 0.5 * (np.exp(logvar) - 1)
    return dmu / len(x), dlogvar / len(x)

mu = rng.normal(size=(4, 2))
logvar = rng.normal(size=(4, 2)) * 0.5


# ---- trial
FAULTY = "kl = -0.5 * np.sum(1 + logvar - mu ** 2 + np.exp(logvar))"
RIGHT = "kl = -0.5 * np.sum(1 + logvar - mu ** 2 - np.exp(logvar))"
def check(mg):
    return mg.gradcheck(neg_elbo, mu, logvar, grad=neg_elbo_grad, argnums=(0, 1))
