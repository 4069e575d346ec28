"""Held-out accuracy of `minigrad train`'s defaults beside scikit-learn's, on the same ten splits.

Usage: python benchmarks/table_accuracy.py [--quick] [FILE:TARGET ...]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import print_header, print_row

from minigrad import tabular
from minigrad.data import PENGUINS, read_table, stratified_split


def tables():
    """Real tables that scikit-learn and minigrad ship, each with its target."""
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield (
            name.replace("_", " "),
            getattr(datasets, f"load_{name}")(as_frame=True).frame,
            "target",
        )
    progression = datasets.load_diabetes(as_frame=True, scaled=False).frame
    progression["target"] = progression["target"] > progression["target"].median()
    yield "diabetes progression, above its median", progression, "target"
    for target in ("species", "sex", "island"):
        yield f"penguins, {target}", read_table(PENGUINS), target
    for argument in sys.argv[1:]:
        if argument != "--quick":
            path, target = argument.rsplit(":", 1)
            yield Path(path).name, read_table(path), target


def peer(model, seed):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    if model == "mlp":
        return make_pipeline(columns, MLPClassifier(random_state=seed))
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def accuracies(table, target, model, seed):
    """minigrad's and scikit-learn's accuracy on one split."""
    table = table.dropna(subset=target)
    X, y = table.drop(columns=target), table[target].astype(str).to_numpy()
    kept, held_out = stratified_split(y, 0.2, seed)
    run = tabular.train(table.iloc[kept], target, model=model, test_size=0, rng=seed)
    ours = run.model.predict(X.iloc[held_out])["prediction"]
    theirs = peer(model, seed).fit(X.iloc[kept], y[kept]).predict(X.iloc[held_out])
    truth = [label.removesuffix(".0") for label in y[held_out]]
    return np.mean(ours == truth), np.mean(theirs == y[held_out])


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)  # MLPClassifier stops at 200 epochs
    quick = "--quick" in sys.argv
    print_header("Table", "Rows", "Logistic", "scikit-learn", "Gap", "MLP", "scikit-learn", "Gap")
    for name, table, target in list(tables())[: 1 if quick else None]:
        cells = []
        for model in ("logistic", "mlp"):
            splits = [accuracies(table, target, model, seed) for seed in range(1 if quick else 10)]
            ours, theirs = 100 * np.mean(splits, axis=0)
            cells += [f"{ours:.1f}", f"{theirs:.1f}", f"{round(ours - theirs, 1) + 0:+.1f}"]
        print_row(name, f"{table[target].count():,}", *cells)


if __name__ == "__main__":
    main()
