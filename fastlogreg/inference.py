"""`summary` and what it returns."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr, ndtri

from ._datasets.lazy import computed
from ._evaluation.tables import Table, as_html, as_text, paragraph_as_html
from ._inference.estimates import Estimates, estimate, log_likelihoods
from ._inference.fitted import Fitted, open_its_data, require_meaning
from ._input.chunk import Batch, located, row_count
from ._input.guards import computing
from ._input.labels import encode_labels
from ._input.layout import Layout

_FEW_GROUPS = 30
_COLUMNS = ("coef", "std_err", "z", "p_value", "ci_low", "ci_high", "odds_ratio")


def summary(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    cov: str = "model",
    groups: Any = None,
    level: float = 0.95,
    *,
    offset: Any = None,
    reference: Any = None,
) -> "Summary":
    """Standard errors, tests and intervals for an unpenalised or Firth model, binary or softmax.

    Parameters
    ----------
    model : the fitted model
    X, y, sample_weight, offset : exactly what it was fitted on
    cov : "model" takes weights as counts of observations. "robust" gives sandwich errors, and
        takes weights as sampling weights, whose scale does not matter
    groups : a label for each row, for errors that are clustered, and so robust
    level : of the confidence intervals
    reference : the class that the others are set against; by default the first
    """
    if not (isinstance(cov, str) and cov in ("model", "robust")):
        raise ValueError(
            f'cov must be "model" or "robust", not {cov!r}. For clusters, pass groups.'
        )
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95. Got {level!r} instead.")
    robust = cov == "robust" or groups is not None
    require_meaning(model, robust)
    groups = None if groups is None else _group_codes(computed(groups)[0])
    data = open_its_data(model, Batch(X, y, sample_weight, offset, groups))
    with computing(data):
        fitted = Fitted.of(model, data)
        labels = fitted.classes.tolist()
        if reference is not None and reference not in labels:
            raise ValueError(
                f"reference must be one of the classes {labels[:10]}, not {reference!r}."
            )
        base = 0 if reference is None else labels.index(reference)
        count = None if groups is None else int(groups.max()) + 1
        estimates = estimate(fitted, base, getattr(model, "_separated", False), robust, count)
        return Summary(model, fitted, estimates, base, "clustered" if count else cov, float(level))


def _group_codes(groups: Any) -> Any:
    if isinstance(groups, str) or np.ndim(groups) != 1:
        raise ValueError("groups must hold one label for each row: no name, and one way only.")
    with located("groups, whose labels are checked as those of y are"):
        return encode_labels(groups, row_count(groups))[1]


def _p_text(p: float) -> str:
    return "<1e-16" if p < 1e-16 else f"{p:.3g}"


class Summary:
    """What `summary` returns. A term that is not estimable has NaN throughout.

    Attributes
    ----------
    terms : the intercept, then the columns and levels, without reference levels
    classes, reference : the classes that have rows here, and the one that they are set against
    coef, std_err, z, p_value, ci_low, ci_high, odds_ratio : by term; for softmax, classes by terms
    covariance : square, in the order of `coef.ravel()`
    collinear, diverging : the terms that are not estimable, by cause
    n_obs : the total weight; with robust errors, the rows that have weight
    log_likelihood, null_log_likelihood, deviance, null_deviance, aic, bic, mcfadden_r2 : float
    df_model : how many independent coefficients the model has beyond its intercepts
    lr_statistic, lr_p_value, wald_statistic, wald_p_value : the tests of those against 0
    """

    def __init__(
        self, model: Any, fitted: Fitted, estimates: Estimates, base: int, cov: str, level: float
    ) -> None:
        self.cov, self.level = cov, level
        self.classes = np.delete(fitted.classes, base)
        self.reference = fitted.classes.tolist()[base]
        self.has_intercept = bool(model.fit_intercept)
        self.n_obs = estimates.observations
        self._firth = model._penalty().firth
        self._groups = estimates.groups
        self._weighted = fitted.outcomes.total != fitted.trainer.data.census.rows
        self._set_terms(fitted.trainer.design.layout, estimates)
        self._set_fit(*log_likelihoods(fitted, self.n_obs))

    def _set_terms(self, layout: Layout, estimates: Estimates) -> None:
        shown = np.append(self.has_intercept, np.ones(layout.width, bool))
        shown[layout.idle() + 1] = False
        self.terms = np.array(["intercept", *layout.names()], object)[shown]
        count = len(self.classes)
        places = np.flatnonzero(np.tile(shown, count))
        shape = (count, len(self.terms)) if count > 1 else (len(self.terms),)
        self.coef = estimates.coef[places].reshape(shape)
        self.covariance = estimates.covariance[np.ix_(places, places)]
        self.std_err = np.sqrt(self.covariance.diagonal()).reshape(shape)
        self.z = self.coef / self.std_err
        self.p_value = 2 * ndtr(-np.abs(self.z))
        margin = -ndtri((1 - self.level) / 2) * self.std_err
        self.ci_low, self.ci_high = self.coef - margin, self.coef + margin
        self.odds_ratio = np.exp(self.coef)
        self._collinear = estimates.collinear[places].reshape(count, -1)
        self.collinear = self.terms[self._collinear.any(axis=0)].tolist()
        self.diverging = self.terms[
            estimates.diverging[places].reshape(count, -1).any(axis=0)
        ].tolist()

    def _set_fit(self, own: float, null: float, saturated: float) -> None:
        rank = int((~self._collinear).sum())
        self.log_likelihood, self.null_log_likelihood = own, null
        self.deviance, self.null_deviance = 2 * (saturated - own), 2 * (saturated - null)
        self.aic = 2 * rank - 2 * own
        self.bic = float(np.log(self.n_obs)) * rank - 2 * own
        self.mcfadden_r2 = 1 - own / null
        slopes = ~self._collinear & (np.arange(len(self.terms)) >= self.has_intercept)
        self.df_model = int(slopes.sum())
        self.lr_statistic = max(2 * (own - null), 0.0)
        self.wald_statistic = self._wald(slopes.ravel())
        self.wald_p_value = float(chdtrc(self.df_model or np.nan, self.wald_statistic))
        # It needs the likelihood to be right, and at its maximum.
        valid = self.df_model and self.cov == "model" and not self._firth
        self.lr_p_value = float(chdtrc(self.df_model, self.lr_statistic)) if valid else np.nan

    def _wald(self, tested: Any) -> float:
        z, errors = self.z.ravel()[tested], self.std_err.ravel()[tested]
        if np.isfinite(z).all() and len(z) < (self._groups or np.inf):
            with suppress(np.linalg.LinAlgError):
                correlation = self.covariance[np.ix_(tested, tested)] / np.outer(errors, errors)
                return float(z @ np.linalg.solve(correlation, z))
        return np.nan

    def to_frame(self) -> Any:
        """A pandas dataframe, indexed by term; for softmax, by class and term."""
        try:
            import pandas
        except ImportError:
            raise ImportError("to_frame needs pandas: pip install pandas") from None
        index = pandas.Index(self.terms.tolist(), name="term")
        if self.coef.ndim == 2:
            index = pandas.MultiIndex.from_product(
                [self.classes.tolist(), index], names=["class", "term"]
            )
        return pandas.DataFrame({name: getattr(self, name).ravel() for name in _COLUMNS}, index)

    def _tables(self) -> list[Table]:
        def row(output: int, term: int) -> list[str]:
            coef, error, z, p, *rest = (
                np.atleast_2d(getattr(self, name))[output, term] for name in _COLUMNS
            )
            if np.isnan(coef):
                cause = "collinear" if self._collinear[output, term] else "diverges"
                return [self.terms[term], cause, *[""] * (len(_COLUMNS) - 1)]
            return [
                self.terms[term],
                f"{coef:.6g}",
                f"{error:.6g}",
                f"{z:.2f}",
                _p_text(p),
                *(f"{v:.5g}" for v in rest),
            ]

        ends = [f"{50 + sign * 50 * self.level:g}%" for sign in (-1, 1)]
        tables = [
            [
                [
                    f"{label} against {self.reference}",
                    "coef",
                    "std err",
                    "z",
                    "p",
                    *ends,
                    "odds ratio",
                ]
            ]
            + [row(output, term) for term in range(len(self.terms))]
            for output, label in enumerate(self.classes.tolist())
        ]
        test = ("likelihood ratio", self.lr_statistic, self.lr_p_value)
        if self.cov != "model" or self._firth:
            test = ("Wald", self.wald_statistic, self.wald_p_value)
        overall = {
            "log-likelihood"
            if self.cov == "model"
            else "log pseudo-likelihood": self.log_likelihood,
            "deviance": self.deviance,
            "null deviance": self.null_deviance,
            "AIC": self.aic,
            "BIC": self.bic,
        }
        fit = [
            ["fit", ""],
            [
                "total weight" if self._weighted and self.cov == "model" else "rows",
                f"{self.n_obs:,.12g}",
            ],
        ]
        fit += ([name, f"{value:,.3f}"] for name, value in overall.items())
        fit.append(["McFadden's R2", f"{self.mcfadden_r2:.4f}"])
        if np.isfinite(test[2]):
            fit.append([f"{test[0]} chi2({self.df_model})", f"{test[1]:,.3f}"])
            fit.append(["its p", _p_text(test[2])])
        return [*tables, fit]

    def _notes(self) -> list[str]:
        weights = "counts of observations" if self.cov == "model" else "sampling weights"
        notes = [
            f"Standard errors: {self.cov}"
            + (f", in {self._groups:,} groups." if self._groups else ".")
            + (f" Weights are taken as {weights}." if self._weighted else "")
            + (" Estimates: Firth's." if self._firth else "")
        ]
        if self._groups and self._groups <= max(_FEW_GROUPS, self.df_model):
            notes.append(
                "With so few groups the errors are too small, and no test can cover more terms "
                "than there are groups. An error is nan where the groups say nothing about it."
            )
        if self.collinear:
            notes.append(
                f"Not estimable, as earlier terms determine them: {', '.join(self.collinear)}."
            )
        if self.diverging:
            notes.append(
                f"Not estimable, as the classes are separated: {', '.join(self.diverging)}. "
                "FirthLogisticRegression gives finite estimates for two classes."
            )
        return notes

    def _rendered(self, table: Callable[[Table], str], note: Callable[[str], str]) -> str:
        return "\n\n".join([*map(table, self._tables()), "\n".join(map(note, self._notes()))])

    def __repr__(self) -> str:
        return self._rendered(as_text, str)

    def _repr_html_(self) -> str:
        return self._rendered(as_html, paragraph_as_html)
