"""A small convolutional network that reads handwritten digits.

Usage: python examples/cnn.py

The 1,797 images of 8 × 8 pixels come with scikit-learn (Alpaydin and Kaynak, 1998).
"""

import numpy as np
from sklearn.datasets import load_digits

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import stratified_split


def main(epochs=15, seed=0):
    digits = load_digits()
    images, labels = digits.images[:, None] / 16, digits.target  # one channel, from 0 to 1
    kept, held_out = stratified_split(labels, test_size=0.2, rng=seed)

    rng = np.random.default_rng(seed)
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1, rng=rng),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 32, 3, padding=1, rng=rng),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10, rng=rng),
        nn.Softmax(),
    )
    print(model)

    history = mg.fit(
        model,
        images[kept],
        labels[kept],
        optim.Adam(model.parameters(), lr=0.01),
        epochs=epochs,
        schedule=lambda epoch: 1 - epoch / epochs,
        rng=rng,
    )
    accuracy = metrics.accuracy(labels[held_out], model.predict(images[held_out]))
    print(f"Loss {history.loss[-1]:.4f}. Accuracy on {len(held_out)} unseen digits: {accuracy:.1%}")
    return accuracy


if __name__ == "__main__":
    main()
