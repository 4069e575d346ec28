import numpy as np

np.random.seed(32)

class FCLayer:
    def __init__(self, n_in, n_out, lr=0.1):
        self.weights = np.random.rand(n_in, n_out) - 0.5
        self.bias = np.random.rand(1, n_out) - 0.5
        self.lr = lr

    def forward(self, input_data):
        self.input = input_data
        return np.dot(input_data, self.weights) + self.bias

    def backward(self, output_error):
        input_error = np.dot(output_error, self.weights.T)
        weights_error = np.dot(self.input.T, output_error)
        bias_error = np.mean(output_error, axis=0, keepdims=True)
        self.weights -= self.lr * weights_error
        self.bias -= self.lr * bias_error
        return input_error

layer = FCLayer(4, 3)
x = np.random.randn(5, 4)

# ---- trial
FAULTY = 'bias_error = np.mean(output_error, axis=0, keepdims=True)'
RIGHT = 'bias_error = np.sum(output_error, axis=0, keepdims=True)'
def check(mg):
    return mg.gradcheck(layer, x)
