"""Logistic regression by Newton's method, with standard errors from the Hessian.

Usage: python examples/newton.py

The rows are simulated, so each estimate can be held against the truth.
"""

import numpy as np

import minigrad as mg

TRUTH = {"intercept": -1.0, "dose": 2.0, "age": 0.5, "noise": 0.0}


def negative_log_likelihood(theta, X, y):
    p = 1 / (1 + np.exp(-X @ theta))
    return -np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))


def fit(X, y, most_steps=25):
    """The most likely coefficients, and their standard errors."""
    gradient, hessian = mg.grad(negative_log_likelihood), mg.hessian(negative_log_likelihood)
    theta = np.zeros(X.shape[1])
    for _ in range(most_steps):
        curvature = hessian(theta, X, y)
        step = np.linalg.solve(curvature, gradient(theta, X, y))
        theta -= step
        if np.abs(step).max() < 1e-10:
            # At the optimum the Hessian is the information, whose inverse is the covariance.
            return theta, np.sqrt(np.diag(np.linalg.inv(curvature)))
    raise ArithmeticError("Newton's method did not settle: a plane may separate the two classes")


def simulate(rows=1000):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(rows), rng.normal(size=(rows, len(TRUTH) - 1))])
    p = 1 / (1 + np.exp(-X @ list(TRUTH.values())))
    return X, rng.binomial(1, p)


def main():
    print(f"{'':<10}{'truth':>8}{'estimate':>10}{'std. error':>12}{'z':>8}")
    for (name, truth), estimate, error in zip(TRUTH.items(), *fit(*simulate()), strict=True):
        print(f"{name:<10}{truth:>8.2f}{estimate:>10.3f}{error:>12.3f}{estimate / error:>8.1f}")


if __name__ == "__main__":
    main()
