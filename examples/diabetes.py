"""Logistic regression and an MLP on the Pima Indians diabetes table.

Usage: python examples/diabetes.py FILE

FILE has eight measurements and then `Outcome` (Smith, Everhart, Dickson, Knowler and Johannes,
1988; US National Institute of Diabetes and Digestive and Kidney Diseases).
"""

import argparse

import numpy as np

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import stratified_split

RUNS = {
    "Logistic regression, SGD": (lambda n: nn.LogisticRegression(n), optim.SGD),
    "Logistic regression, Adam": (lambda n: nn.LogisticRegression(n), optim.Adam),
    "MLP, SGD": (lambda n: nn.MLP([n, 16, 1], rng=0), optim.SGD),
    "MLP, Adam": (lambda n: nn.MLP([n, 16, 1], rng=0), optim.Adam),
}


def train(run, X, y):
    """Standardise by these rows alone, and train for 200 epochs in batches of 32."""
    make_model, optimizer = RUNS[run]
    mean, std = X.mean(axis=0), X.std(axis=0)
    model = make_model(X.shape[1])
    history = mg.fit(model, (X - mean) / std, y, optimizer(model.parameters(), lr=0.001), rng=0)
    return lambda rows: model.predict((rows - mean) / std), history


def print_scores(title, y, predicted):
    scores = metrics.report(y, predicted).values()
    print(f"{title:<28}" + "".join(f"{score:>11.2%}" for score in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="the diabetes table")
    table = np.loadtxt(parser.parse_args().file, delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    kept, held_out = stratified_split(y, test_size=0.2, rng=0)
    print(f"{len(y)} rows. Always answering 0 scores {np.mean(y == 0):.2%}.")

    for run in RUNS:
        predict, history = train(run, X, y)
        print(f"\n{run}: final loss {history.loss[-1]:.4f} on all rows")
        print(metrics.confusion_matrix(y, predict(X)))
        print(f"{'':<28}{'accuracy':>11}{'precision':>11}{'recall':>11}{'F1':>11}")
        print_scores("trained on all rows", y, predict(X))
        # Scores on the training rows flatter a model, so train again with a fifth held out.
        predict, _ = train(run, X[kept], y[kept])
        print_scores("trained on 80%: those rows", y[kept], predict(X[kept]))
        print_scores("trained on 80%: held out", y[held_out], predict(X[held_out]))


if __name__ == "__main__":
    main()
