"""The formulas in plain NumPy. Imports nothing from fastlogreg.

`theta` is (outputs, columns + 1) with the intercept last. One output means a binary model, which
is the softmax of the scores (0, z).
"""

import numpy as np


def logsumexp(z):
    return np.logaddexp.reduce(z, axis=-1)


def log_softmax(z):
    shifted = z - z.max(axis=-1, keepdims=True)
    return shifted - logsumexp(shifted)[..., None]


def softmax(z):
    return np.exp(log_softmax(z))


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def with_ones(X):
    return np.column_stack([np.asarray(X, float), np.ones(len(X))])


def scores(X, theta):
    z = with_ones(X) @ theta.T
    return np.column_stack([np.zeros(len(z)), z]) if len(theta) == 1 else z


def shares(weights, rows):
    return np.full(rows, 1 / rows) if weights is None else weights / np.sum(weights)


def cross_entropy(X, y, theta, weights=None):
    return -shares(weights, len(y)) @ log_softmax(scores(X, theta))[np.arange(len(y)), y]


def gradient(X, y, theta, weights=None):
    """sum_i w_i (p_i - e_y) x_i'"""
    p = softmax(scores(X, theta))
    is_label = np.eye(p.shape[1])[y]
    others = p * (1 - is_label)
    residuals = others - is_label * others.sum(axis=1, keepdims=True)  # p - 1, without cancelling
    return (residuals.T * shares(weights, len(y)))[-len(theta) :] @ with_ones(X)


def hessian(X, y, theta, weights=None):
    """sum_i w_i (diag(p_i) - p_i p_i') (x) x_i x_i'"""
    p, A = softmax(scores(X, theta)), with_ones(X)
    identity = np.eye(p.shape[1])
    pairs = p[:, :, None] * p[:, None, :] * (1 - identity)
    curvature = pairs.sum(axis=2)[:, :, None] * identity - pairs  # p (1 - p), without cancelling
    curvature *= shares(weights, len(y))[:, None, None]
    outputs = range(-len(theta), 0)
    return np.block([[A.T * curvature[:, k, m] @ A for m in outputs] for k in outputs])


def objective(X, y, theta, C=1.0, weights=None):
    """scikit-learn's objective, divided by C times the total weight."""
    total = len(y) if weights is None else np.sum(weights)
    return cross_entropy(X, y, theta, weights) + np.sum(theta[:, :-1] ** 2) / (2 * C * total)


def optimum(X, y, C=1.0, weights=None, fit_intercept=True):
    """The minimiser of `objective`, by Newton's method on centred columns."""
    X = np.asarray(X, float)
    centre = np.median(X, axis=0) * fit_intercept
    X, classes = X - centre, y.max() + 1
    theta = np.zeros((1 if classes == 2 else classes, X.shape[1] + 1))
    ridge, free = np.zeros_like(theta), np.ones(theta.shape, bool)
    ridge[:, :-1] = 1 / (C * (len(y) if weights is None else np.sum(weights)))
    free[:, -1] = fit_intercept
    for _ in range(500):
        g = (gradient(X, y, theta, weights) + ridge * theta)[free]
        H = hessian(X, y, theta, weights) + np.diag(ridge.ravel())
        H = H[np.ix_(free.ravel(), free.ravel())]
        scale = np.sqrt(np.where(np.diag(H) > 0, np.diag(H), 1))
        step = np.zeros_like(theta)
        step[free] = -np.linalg.lstsq(H / np.outer(scale, scale), g / scale, 1e-14)[0] / scale
        step -= step.mean(axis=0) * (len(theta) > 1)
        value, length = objective(X, y, theta, C, weights), 1.0
        while objective(X, y, theta + length * step, C, weights) > value * (1 + 1e-13):
            length /= 2
        theta = theta + length * step
        if -g @ step[free] < 1e-14 * value and np.abs(with_ones(X) @ step.T).max() < 0.1:
            theta[:, -1] -= theta[:, :-1] @ centre
            return theta - theta.mean(axis=0) * (len(theta) > 1)
    raise ArithmeticError("the reference found no optimum")
