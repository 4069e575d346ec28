import numpy as np


def vae_step(w, x, eps):
    n = len(x)
    # encoder
    hid = np.tanh(x @ w["enc"])
    mu = hid @ w["mu"]
    log_var = hid @ w["lv"]
    std = np.exp(log_var / 2)
    z = mu + std * eps
    # decoder
    x_hat = 1 / (1 + np.exp(-(z @ w["dec"])))
    bce = -np.sum(x * np.log(x_hat) + (1 - x) * np.log(1 - x_hat))
    kld = 0.5 * np.sum(mu ** 2 + std ** 2 - log_var - 1)

    g = {}
    d_out = (x_hat - x) / n
    g["dec"] = z.T @ d_out
    d_z = d_out @ w["dec"].T
    d_mu = d_z + mu / n
    d_lv = d_z * eps * std + 0.5 * (std ** 2 - 1) / n
    g["mu"] = hid.T @ d_mu
    g["lv"] = hid.T @ d_lv
    d_hid = d_mu @ w["mu"].T + d_lv @ w["lv"].T
    g["enc"] = x.T @ (d_hid * (1 - hid ** 2))
    return (bce + kld) / n, g

rng = np.random.default_rng(15)
batch = (rng.random((4, 5)) > 0.5).astype(float)
eps = rng.normal(size=(4, 2))
shapes = {"enc": (5, 3), "mu": (3, 2), "lv": (3, 2), "dec": (2, 5)}
weights = {name: rng.normal(0, 0.6, shape) for name, shape in shapes.items()}


# ---- trial
FAULTY = "d_lv = d_z * eps * std + 0.5 * (std ** 2 - 1) / n"
RIGHT = "d_lv = 0.5 * d_z * eps * std + 0.5 * (std ** 2 - 1) / n"
def check(mg):
    return mg.gradcheck(vae_step, weights, batch, eps)
