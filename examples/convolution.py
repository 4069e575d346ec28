"""A small convolutional network that reads handwritten digits.

Usage: python examples/convolution.py

The 1,797 images of 8 × 8 pixels come with scikit-learn (Alpaydin and Kaynak, 1998).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import stratified_split


def convolve(images, filters):
    """Slide each filter (3, 3, channels, filters) over the images (n, height, width, channels)."""
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    patches = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return np.einsum("nhwcij,ijcf->nhwf", patches, filters)


def pool(images):
    """Keep the largest of each 2 × 2 block."""
    n, height, width, channels = images.shape
    return images.reshape(n, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))


class ConvNet(nn.Module):
    def __init__(self, rng):
        self.filters = [
            nn.Parameter(rng.normal(0, np.sqrt(2 / (9 * n_in)), (3, 3, n_in, n_out)))
            for n_in, n_out in [(1, 8), (8, 16)]
        ]
        self.head = nn.Linear(2 * 2 * 16, 10, rng=rng)

    def forward(self, pixels):
        images = pixels.reshape(-1, 8, 8, 1)
        for filters in self.filters:
            images = pool(mg.relu(convolve(images, filters)))
        return mg.softmax(self.head(images.reshape(len(images), -1)))


def main(epochs=10):
    pixels, labels = load_digits(return_X_y=True)
    pixels = pixels / 16
    kept, held_out = stratified_split(labels, test_size=0.2, rng=0)
    model = ConvNet(np.random.default_rng(0))
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    history = mg.fit(model, pixels[kept], labels[kept], optimizer, epochs=epochs, rng=0)
    with mg.no_grad():
        accuracy = metrics.accuracy(labels[held_out], model(pixels[held_out]).argmax(axis=1))
    print(f"Loss {history.loss[-1]:.4f}. Accuracy on {len(held_out)} unseen digits: {accuracy:.1%}")
    return accuracy


if __name__ == "__main__":
    main()
