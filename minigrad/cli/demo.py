"""`minigrad demo`: the main job, on the built-in sample."""

import numpy as np
import typer

from minigrad import metrics, nn, optim
from minigrad.core import Array
from minigrad.data import penguins, stratified_split
from minigrad.train import fit


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(demo)


def demo() -> None:
    """Train and evaluate both models on the Palmer penguins, and check their gradient."""
    X, y = penguins()
    train, test = stratified_split(y, test_size=0.25, rng=0)
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    print("Is a penguin male? Four body measurements (Kristen Gorman, Palmer Station LTER).")
    print(f"Training on {len(train)} penguins; the scores are on {len(test)} others.\n")

    logistic = nn.LogisticRegression(4)
    models = {"Logistic regression": logistic, "MLP 4-16-1": nn.MLP([4, 16, 1], rng=0)}
    predictions = {"Majority class": np.full(len(test), np.bincount(y[train]).argmax())}
    for name, model in models.items():
        adam = optim.Adam(model.parameters(), lr=0.01)
        fit(model, X[train], y[train], adam, epochs=100, l2=1.0, rng=0)
        predictions[name] = model.predict(X[test])

    print(f"{'Held out':<20}{'accuracy':>10}{'precision':>10}{'recall':>10}{'F1':>10}")
    for name, predicted in predictions.items():
        scores = metrics.report(y[test], predicted).values()
        print(f"{name:<20}" + "".join(f"{score:>10.1%}" for score in scores))
    _compare_gradients(logistic, X[train], y[train].reshape(-1, 1))


def _compare_gradients(model: nn.LogisticRegression, X: Array, y: Array) -> None:
    model.zero_grad()
    p = model(X)
    nn.binary_cross_entropy(p, y).backward()
    by_hand = X.T @ (p.numpy() - y) / len(X)
    print("\nThe gradient of the logistic loss in its weights:")
    for title, gradient in (("by backprop", model.weight.grad), ("mean of (ŷ−y)x", by_hand)):
        print(f"  {title:<16}" + "".join(f"{g:>14.9f}" for g in np.asarray(gradient).ravel()))
    print(f"  largest difference: {np.abs(model.weight.grad - by_hand).max():.1e}")
