"""minigrad's models as a scikit-learn estimator. It needs the extra `sklearn`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from minigrad import nn
from minigrad.engine import Array
from minigrad.tabular.recipe import Recipe, build_network, class_probabilities
from minigrad.train.convex import solve

__all__ = ["Classifier"]


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression or an MLP, as an estimator. Put a `StandardScaler` before it.

    Logistic regression is solved by L-BFGS, unless an optimizer or one of its settings is given.
    The settings are those of `minigrad.tabular.Recipe`, but that logistic regression ignores
    `hidden`, so that one grid can cover both models. `l2` is 1 / C in scikit-learn's terms.
    After `fit`, `network_` is the minigrad module and `history_` its `History`.
    """

    def __init__(
        self,
        model: str = "logistic",
        *,
        hidden: Sequence[int] | None = None,
        optimizer: str | None = None,
        lr: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        l2: float = 1.0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.model = model
        self.hidden = hidden
        self.optimizer = optimizer
        self.lr = lr
        self.epochs = epochs
        self.batch_size = batch_size
        self.l2 = l2
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train a new network on the rows of `X` and their labels `y`."""
        hidden = self.hidden if self.model == "mlp" else None
        pace = self.lr, self.epochs, self.batch_size
        recipe = Recipe(self.model, hidden, self.optimizer or "adam", *pace, self.l2)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}: a classifier needs two")
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31 - 1)
        generator = np.random.default_rng(seed)
        network = build_network(recipe.sizes(X.shape[1], len(classes)), generator)
        if isinstance(network, nn.LogisticRegression) and {self.optimizer, *pace} == {None}:
            self.history_ = solve(network, X, codes, self.l2)
        else:
            self.history_ = recipe.run(network, X, codes, rng=generator)
        self.classes_, self.network_ = classes, network
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def predict_proba(self, X: Any) -> Array:
        """For each row, the probability of each of `classes_`."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return class_probabilities(self.network_.predict_output(X))

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @property
    def coef_(self) -> Array:
        """Logistic regression's weights, a row for each output, as scikit-learn lays them out."""
        return np.asarray(self._linear().weight.numpy().T)

    @property
    def intercept_(self) -> Array:
        """Logistic regression's bias. A softmax ignores a common shift, so its biases sum to 0."""
        bias = self._linear().bias.numpy()
        return np.asarray(bias - bias.mean() if len(bias) > 1 else bias)

    def _linear(self) -> nn.LogisticRegression:
        check_is_fitted(self)
        if not isinstance(self.network_, nn.LogisticRegression):
            raise AttributeError("an MLP has no single set of coefficients: see network_")
        return self.network_
