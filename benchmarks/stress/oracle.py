"""Looks for a lower objective than a fit's. Imports nothing from fastlogreg.

Values and gradients are in extended precision. Newton's steps come from a QR factorisation of a
square root of the Hessian, which loses half as many digits to an outlier as the Hessian would.
Coefficients are outputs by columns, the intercept last.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import linprog

_DAMPING = 1e-13  # of a column of the square root


@dataclass
class Objective:
    X: Any  # centred, with a last column for the intercept
    y: Any
    weights: Any  # sum to 1
    ridge: Any  # this and the rest: for each column
    lasso: Any
    lower: Any
    upper: Any

    def _logs(self, scores: Any) -> Any:
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        scores = scores - scores.max(axis=1, keepdims=True)
        powers = np.sort(np.exp(scores), axis=1)
        return scores - np.log1p(powers[:, :-1].sum(axis=1, keepdims=True))

    def value(self, coef: Any, scores: Any = None) -> float:
        logs = self._logs(self.X @ coef.T if scores is None else scores.astype(np.longdouble))
        penalty = (self.ridge / 2 * coef**2 + self.lasso * np.abs(coef)).sum()
        return float(penalty - self.weights @ logs[np.arange(len(logs)), self.y])

    def _model(self, coef: Any) -> tuple[Any, Any]:
        """The smooth part's gradient, and an R whose R' R is its Hessian."""
        p, outputs = np.exp(self._logs(self.X @ coef.T)), len(coef)
        own = np.eye(p.shape[1])[self.y]
        residuals = p * (1 - own) - own * (p * (1 - own)).sum(axis=1, keepdims=True)
        gradient = (residuals.T * self.weights)[-outputs:] @ self.X + self.ridge * coef
        # diag(p) - p p' = sum_k p_k (e_k - p)(e_k - p)'
        p, X, identity = p.astype(float), self.X.astype(float), np.eye(p.shape[1])
        deviations = identity * (p @ (1 - identity))[:, None] - (1 - identity) * p[:, None]
        roots = deviations[:, :, -outputs:] * np.sqrt(p * self.weights[:, None])[:, :, None]
        tall = np.einsum("nko,nj->nkoj", roots, X).reshape(-1, coef.size)
        diagonal = np.tile(np.sqrt(self.ridge), outputs) + _DAMPING * np.linalg.norm(tall, axis=0)
        stacked = np.vstack([tall, np.diag(diagonal + 1e-100)])
        return gradient.ravel(), np.linalg.qr(stacked, mode="r")

    def _step(self, coef: Any) -> Any:
        """To the minimum of the quadratic model with its kinks, by active sets."""
        gradient, root = self._model(coef)
        terms = (self.lasso, self.lower, self.upper)
        lasso, lower, upper = (np.tile(each, len(coef)) for each in terms)
        start, x, released = coef.ravel(), coef.ravel().copy(), None
        for _ in range(3 * len(x)):
            slope = gradient + root.T @ (root @ (x - start))
            free = (lower < x) & (x < upper) & ((x != 0) | (lasso == 0))
            if released is not None:
                free[released] = True
            side = np.sign(np.where(x != 0, x, -slope)) * (lasso > 0)
            low = np.where(side > 0, np.maximum(lower, 0), lower)
            high = np.where(side < 0, np.minimum(upper, 0), upper)
            step, pull = np.zeros(len(x)), (slope + lasso * side).astype(float)
            if free.any():
                step[free] = -cho_solve((np.linalg.qr(root[:, free], mode="r"), False), pull[free])
            ends = np.where(step > 0, high, low)
            room = np.where(step != 0, (ends - x) / step, np.inf)
            x = np.clip(x + min(room.min(), 1) * step, low, high)
            if room.min() < 1:
                x[room.argmin()], released = ends[room.argmin()], None
                continue
            slope = gradient + root.T @ (root @ (x - start))
            rising = np.where(x < upper, -slope - np.where(x < 0, -lasso, lasso), 0)
            falling = np.where(x > lower, slope + np.where(x > 0, lasso, -lasso), 0)
            urges = np.maximum(rising, falling) * ~free / np.linalg.norm(root, axis=0)
            if urges[released := urges.argmax()] <= 0:
                break
        return (x - start).reshape(coef.shape)

    def lowest(self, coef: Any) -> float:
        """Goes on while steps are long, since an outlier's row takes many that gain nothing."""
        value = self.value(coef)
        for _ in range(40):
            step, before = self._step(coef), value
            for length in 0.25 ** np.arange(25):
                if (trial := self.value(coef + length * step)) <= value:
                    coef, value = coef + length * step, trial
                    break
            curving = self._logs(self.X @ coef.T)[:, -len(coef) :] > -60
            change = self.X @ (step - step.mean(axis=0) * (len(coef) > 1)).T
            short = np.abs(change[curving]).max(initial=0) * length < 0.05
            if before - value < 1e-12 * value and (short or length < 1):
                break
        return value

    def is_separated(self) -> bool:
        """Whether a linear program finds a direction that holds up to 13 digits in every row."""
        classes, X = self.y.max() + 1, self.X.astype(float)
        scale = np.array([np.median(np.abs(each[each != 0])) if each.any() else 1 for each in X.T])
        X, outputs = X / scale, 1 if classes == 2 else classes
        differences = (np.eye(classes)[self.y][:, None] - np.eye(classes))[:, :, -outputs:]
        margins = np.einsum("nko,nj->nkoj", differences, X).reshape(len(X) * classes, -1)
        margins = margins[margins.any(axis=1)]
        margins /= np.abs(margins).max(axis=1, keepdims=True)
        free = (self.ridge == 0) & (self.lasso == 0)
        limits = np.column_stack([np.isinf(self.lower) * -1.0, np.isinf(self.upper)])
        limits = np.tile(limits * free[:, None], (outputs, 1))
        found = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=limits).x
        if found is None:
            return False
        reached = margins @ found
        return reached.max() > 1e-4 and reached.min() >= -1e-13
