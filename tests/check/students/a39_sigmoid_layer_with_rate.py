import numpy as np


class FCLayer:
    def __init__(self, input_size, output_size):
        self.weights = np.random.rand(input_size, output_size) - 0.5
        self.bias = np.random.rand(1, output_size) - 0.5

    def forward(self, input_data):
        self.input = input_data
        self.output = 1 / (1 + np.exp(-(np.dot(input_data, self.weights) + self.bias)))
        return self.output

    def backward(self, output_error, learning_rate):
        delta = output_error * self.output * (1 - self.output)
        input_error = np.dot(delta, self.weights.T)
        weights_error = np.dot(self.input.T, delta)

        # gradient descent step
        self.weights -= learning_rate * weights_error
        self.bias += learning_rate * delta.sum(axis=0, keepdims=True)
        return input_error


np.random.seed(39)
layer = FCLayer(4, 3)
batch = np.random.randn(5, 4)


# ---- trial
FAULTY = "self.bias += learning_rate * delta.sum(axis=0, keepdims=True)"
RIGHT = "self.bias -= learning_rate * delta.sum(axis=0, keepdims=True)"
def check(mg):
    return mg.gradcheck(layer, batch)
