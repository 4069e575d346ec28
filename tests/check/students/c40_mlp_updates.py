import numpy as np

np.random.seed(40)

class Net:
    def __init__(self, learning_rate=0.05):
        self.W1, self.b1 = np.random.randn(3, 4), np.zeros(4)
        self.W2, self.b2 = np.random.randn(4, 2), np.zeros(2)
        self.learning_rate = learning_rate

    def forward(self, X):
        self.X = X
        self.z1 = X.dot(self.W1) + self.b1
        self.a1 = np.tanh(self.z1)
        return self.a1.dot(self.W2) + self.b2

    def backward(self, d2):
        d1 = d2.dot(self.W2.T) * (1 - np.power(self.a1, 2))
        dX = d1.dot(self.W1.T)
        # gradient descent step
        self.W2 -= self.learning_rate * self.z1.T.dot(d2)
        self.b2 -= self.learning_rate * d2.sum(axis=0)
        self.W1 -= self.learning_rate * self.X.T.dot(d1)
        self.b1 -= self.learning_rate * d1.sum(axis=0)
        return dX

net = Net()
X = np.random.randn(5, 3)

# ---- trial
FAULTY = 'self.W2 -= self.learning_rate * self.z1.T.dot(d2)'
RIGHT = 'self.W2 -= self.learning_rate * self.a1.T.dot(d2)'
def check(mg):
    return mg.gradcheck(net, X)
