import numpy as np

np.random.seed(38)

class MaxPool:
    def __init__(self, size):
        self.size = size

    def forward(self, image):
        self.image = image
        k = self.size
        out = np.zeros((image.shape[0] // k, image.shape[1] // k))
        for r in range(out.shape[0]):
            for c in range(out.shape[1]):
                out[r, c] = image[r*k:r*k+k, c*k:c*k+k].max()
        return out

    def backward(self, grad_out):
        k = self.size
        grad_in = np.zeros(self.image.shape)
        for r in range(grad_out.shape[0]):
            for c in range(grad_out.shape[1]):
                patch = self.image[r*k:r*k+k, c*k:c*k+k]
                dr, dc = np.unravel_index(np.argmax(patch), patch.shape)
                grad_in[r + dr, c + dc] = grad_out[r, c]
        return grad_in

pool = MaxPool(2)
image = np.random.randn(4, 6)

# ---- trial
FAULTY = 'grad_in[r + dr, c + dc] = grad_out[r, c]'
RIGHT = 'grad_in[r*k + dr, c*k + dc] = grad_out[r, c]'
def check(mg):
    return mg.gradcheck(pool, image)
