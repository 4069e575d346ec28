"""Logistic regression and an MLP on the Pima Indians diabetes table.

Usage: python examples/diabetes.py FILE [--out DIR]

FILE, as CSV or .xlsx, has eight measurements and `Outcome` (Smith, Everhart, Dickson, Knowler and
Johannes, 1988; US National Institute of Diabetes and Digestive and Kidney Diseases).
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import minigrad as mg
from minigrad import metrics, nn, optim
from minigrad.data import read_table, stratified_split
from minigrad.viz import save_curves

RUNS = {
    "Logistic regression, SGD": (lambda n: nn.LogisticRegression(n), optim.SGD),
    "Logistic regression, Adam": (lambda n: nn.LogisticRegression(n), optim.Adam),
    "MLP, SGD": (lambda n: nn.MLP([n, 16, 1], rng=0), optim.SGD),
    "MLP, Adam": (lambda n: nn.MLP([n, 16, 1], rng=0), optim.Adam),
}


def read(path):
    """The measurements and the outcomes. With no column `Outcome`, the last is taken."""
    table = read_table(path)
    for note in table.attrs["notes"]:
        print(note, file=sys.stderr)
    for name, column in table.items():
        if column.dtype != float:
            raise ValueError(f"{path}: the column {name!r} must hold numbers, and holds text")
        if not (known := np.isfinite(column)).all():
            raise ValueError(f"{path}: the column {name!r} has no number in row {known.idxmin()}")
    target = next((name for name in table if name.lower() == "outcome"), table.columns[-1])
    y = table.pop(target).to_numpy()
    if table.empty or set(y) != {0, 1}:
        raise ValueError(f"{path}: expected measurements, and both 0 and 1 alone in {target!r}")
    if np.bincount(y.astype(int)).min() < 3:
        raise ValueError(f"{path}: to hold some out, each outcome needs at least 3 rows")
    return table.to_numpy(), y


def train(run, X, y):
    """Standardise by these rows alone, and train for 200 epochs in batches of 32."""
    make_model, optimizer = RUNS[run]
    mean, std = X.mean(axis=0), X.std(axis=0)
    std[std == 0] = 1  # a column that never varies
    model = make_model(X.shape[1])
    history = mg.fit(model, (X - mean) / std, y, optimizer(model.parameters(), lr=0.001), rng=0)
    return lambda rows: model.predict((rows - mean) / std), history


def print_scores(title, y, predicted):
    scores = metrics.report(y, predicted).values()
    print(f"{title:<28}" + "".join(f"{score:>11.2%}" for score in scores))


def compare(X, y):
    """Print the scores of each run, and return their histories."""
    kept, held_out = stratified_split(y, test_size=0.2, rng=0)
    print(f"{len(y)} rows. Always answering 0 scores {np.mean(y == 0):.2%}.")

    histories = {}
    for run in RUNS:
        predict, histories[run] = train(run, X, y)
        print(f"\n{run}: final loss {histories[run].loss[-1]:.4f} on all rows")
        print(metrics.confusion_matrix(y, predict(X)))
        print(f"{'':<28}{'accuracy':>11}{'precision':>11}{'recall':>11}{'F1':>11}")
        print_scores("trained on all rows", y, predict(X))
        # Scores on the training rows flatter a model, so train again with a fifth held out.
        predict, _ = train(run, X[kept], y[kept])
        print_scores("trained on 80%: those rows", y[kept], predict(X[kept]))
        print_scores("trained on 80%: held out", y[held_out], predict(X[held_out]))
    return histories


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="the diabetes table")
    parser.add_argument(
        "--out", type=Path, default="minigrad-demo", help="the folder for the plots"
    )
    arguments = parser.parse_args()
    try:
        X, y = read(arguments.file)
        arguments.out.mkdir(parents=True, exist_ok=True)
        path = save_curves(compare(X, y), arguments.out / "diabetes.png")
    except (ValueError, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(f"\nWrote {path}: loss and accuracy by epoch, for every run.")


if __name__ == "__main__":
    main()
