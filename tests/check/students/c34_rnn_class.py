import numpy as np

np.random.seed(34)

class SimpleRNN:
    def __init__(self, d, h):
        self.params = {"U": 0.5 * np.random.randn(d, h), "W": 0.5 * np.random.randn(h, h), "b": np.zeros(h)}
        self.grads = {}

    def forward(self, xs):
        p = self.params
        self.xs = xs
        self.states = [np.zeros((xs.shape[0], len(p["b"])))]
        for t in range(xs.shape[1]):
            self.states.append(np.tanh(xs[:, t] @ p["U"] + self.states[-1] @ p["W"] + p["b"]))
        return np.stack(self.states[1:], axis=1)

    def backward(self, dhs):
        for k, v in self.params.items():
            self.grads[k] = np.zeros_like(v)
        dxs = np.zeros_like(self.xs)
        carry = 0
        for t in reversed(range(dhs.shape[1])):
            da = (dhs[:, t] + carry) * (1 - self.states[t + 1] ** 2)
            self.grads["U"] += self.xs[:, t].T @ da
            self.grads["W"] += self.states[t].T @ da
            self.grads["b"] += da.sum(axis=0)
            dxs[:, t] = da @ self.params["U"].T
            carry = da @ self.params["W"]
        return dxs

rnn = SimpleRNN(2, 3)
xs = np.random.randn(2, 4, 2)

# ---- trial
FAULTY = 'carry = da @ self.params["W"]'
RIGHT = 'carry = da @ self.params["W"].T'
def check(mg):
    return mg.gradcheck(rnn, xs)
