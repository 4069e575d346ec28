"""Held-out scores of `minigrad train`'s defaults beside scikit-learn's, on the same ten splits.

Classes are scored by accuracy, and measurements by R², both in percent.
Usage: python benchmarks/table_accuracy.py [--quick] [FILE:TARGET ...]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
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
    yield (
        "diabetes progression",
        datasets.load_diabetes(as_frame=True, scaled=False).frame,
        "target",
    )
    yield "wine, alcohol", datasets.load_wine(as_frame=True).frame, "alcohol"
    yield "iris, petal width", datasets.load_iris(as_frame=True).frame, "petal width (cm)"
    yield (
        "breast cancer, worst area",
        datasets.load_breast_cancer(as_frame=True).frame,
        "worst area",
    )
    yield "penguins, body mass", read_table(PENGUINS), "body_mass_g"
    for argument in sys.argv[1:]:
        if argument != "--quick":
            path, target = argument.rsplit(":", 1)
            yield Path(path).name, read_table(path), target


def peer(model, task, seed):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    if task == "regress":
        regressor = MLPRegressor(random_state=seed) if model == "mlp" else Ridge()
        scaled = TransformedTargetRegressor(regressor, transformer=StandardScaler())
        return make_pipeline(columns, scaled)
    if model == "mlp":
        return make_pipeline(columns, MLPClassifier(random_state=seed))
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def scores(table, target, task, model, seed):
    """minigrad's and scikit-learn's score on one split."""
    table = table.dropna(subset=target)
    X, y = table.drop(columns=target), table[target].to_numpy(float if task == "regress" else str)
    kept, held_out = stratified_split(y if task == "classify" else np.zeros(len(y)), 0.2, seed)
    run = tabular.train(table.iloc[kept], target, task=task, model=model, test_size=0, rng=seed)
    ours = run.model.predict(X.iloc[held_out])["prediction"]
    theirs = peer(model, task, seed).fit(X.iloc[kept], y[kept]).predict(X.iloc[held_out])
    if task == "regress":
        return r2_score(y[held_out], ours), r2_score(y[held_out], theirs)
    truth = [label.removesuffix(".0") for label in y[held_out]]
    return np.mean(ours == truth), np.mean(theirs == y[held_out])


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)  # its MLPs stop at 200 epochs
    quick = "--quick" in sys.argv
    columns = "Linear", "scikit-learn", "Gap", "MLP", "scikit-learn", "Gap"
    print_header("Table", "Rows", "Score", *columns)
    for name, table, target in list(tables())[:: 8 if quick else 1]:
        task, cells = tabular.train(table, target, epochs=1).model.task, []
        for model in (None, "mlp"):
            splits = [
                scores(table, target, task, model, seed) for seed in range(1 if quick else 10)
            ]
            ours, theirs = 100 * np.mean(splits, axis=0)
            cells += [f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+z.1f}"]
        print_row(
            name, f"{table[target].count():,}", "R²" if task == "regress" else "accuracy", *cells
        )


if __name__ == "__main__":
    main()
