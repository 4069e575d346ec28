"""Polynomial decision boundaries, overfitting, and its three cures.

Usage: python examples/overfitting.py [PICTURE]

The true boundary is a circle, and noise blurs it. A degree-6 polynomial on 60 rows follows the
noise. More rows, fewer features or a larger λ each bring the circle back.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import polynomial
from minigrad.viz import plot_decision_boundary

RUNS = {  # rows, degree, λ
    "Underfit": (60, 1, 0),
    "Overfit": (60, 6, 0),
    "Cure 1: more rows": (600, 6, 0),
    "Cure 2: fewer features": (60, 2, 0),
    "Cure 3: larger penalty": (60, 6, 1),
}


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 2))
    return X, (np.hypot(*X.T) + rng.normal(0, 0.2, rows) < 0.75).astype(int)


def train(X, y, degree, l2):
    """Full-batch descent on standardised polynomial features. Returns the model and the map."""
    terms = polynomial(X, degree)
    mean, std = terms.mean(axis=0), terms.std(axis=0)

    def features(points):
        return (polynomial(points, degree) - mean) / std

    model = nn.LogisticRegression(terms.shape[1])
    adam = optim.Adam(model.parameters(), lr=0.1)
    mg.fit(model, features(X), y, adam, epochs=1000, batch_size=None, l2=l2)
    return model, features


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", nargs="?", default="overfitting.png")
    picture = parser.parse_args().picture
    X_new, y_new = sample(5000, seed=1)
    figure = Figure((17, 3.9), layout="constrained")
    print(f"{'':<24}{'rows':>6}{'degree':>8}{'l2':>4}{'training':>10}{'new rows':>10}")
    for ax, (title, (rows, degree, l2)) in zip(figure.subplots(1, 5), RUNS.items(), strict=True):
        X, y = sample(rows, seed=2)
        model, features = train(X, y, degree, l2)
        seen = metrics.accuracy(y, model.predict(features(X)))
        new = metrics.accuracy(y_new, model.predict(features(X_new)))
        print(f"{title:<24}{rows:>6}{degree:>8}{l2:>4}{seen:>10.1%}{new:>10.1%}")
        plot_decision_boundary(model, X, y, transform=features, ax=ax)
        ax.set_title(f"{title}\ntraining {seen:.0%}, new rows {new:.0%}")
    figure.savefig(picture)
    print(f"Wrote {picture}")


if __name__ == "__main__":
    main()
