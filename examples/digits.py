"""Ten classes through a softmax: handwritten digits of 8 × 8 pixels.

Usage: python examples/digits.py

The digits (E. Alpaydin and C. Kaynak, 1998) ship with scikit-learn, the extra `sklearn`.
"""

from sklearn.datasets import load_digits

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import stratified_split

X, y = load_digits(return_X_y=True)
X = X / 16  # the darkest pixel
kept, held_out = stratified_split(y, test_size=0.2, rng=0)

models = {
    "Softmax regression": nn.LogisticRegression(64, n_classes=10),
    "MLP 64-32-10": nn.MLP([64, 32, 10], rng=0),
}
for name, model in models.items():
    adam = optim.Adam(model.parameters(), lr=0.01)
    mg.fit(model, X[kept], y[kept], adam, epochs=30, l2=0.1, rng=0)
    predicted = model.predict(X[held_out])
    print(f"{name}: {metrics.accuracy(y[held_out], predicted):.1%} of the held-out digits")

print(f"\nThe MLP's confusion matrix:\n{metrics.confusion_matrix(y[held_out], predicted)}")
