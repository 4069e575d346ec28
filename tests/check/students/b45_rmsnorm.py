import numpy as np


def rms_fwd(x, gain):
    rms = np.sqrt((x ** 2).mean(-1, keepdims=True) + 1e-6)
    return x / rms * gain, (x, gain, rms)


def rms_bwd(upstream, saved):
    x, gain, rms = saved
    D = x.shape[-1]
    dgain = (upstream * x / rms).reshape(-1, D).sum(0)
    u = upstream * gain
    dot = (u * x).sum(-1, keepdims=True)
    dx = u / rms - x * dot / (D * rms ** 2)
    return dx, dgain

np.random.seed(33)
x = np.random.randn(2, 3, 4) * 1.5
gain = 1 + 0.2 * np.random.randn(4)


# ---- trial
FAULTY = "dx = u / rms - x * dot / (D * rms ** 2)"
RIGHT = "dx = u / rms - x * dot / (D * rms ** 3)"
def check(mg):
    return mg.gradcheck(rms_fwd, x, gain, backward=rms_bwd)
