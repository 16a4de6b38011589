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
from ._input.chunk import Batch, row_count
from ._input.labels import encode_labels
from ._input.table import computing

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
    robust, count = cov == "robust" or groups is not None, None
    require_meaning(model, robust)
    if groups is not None:
        groups = computed(groups)[0]
        if isinstance(groups, str):
            raise ValueError("groups must hold a label for each row, and not a column's name.")
        try:
            distinct, groups = encode_labels(groups, row_count(groups))
        except ValueError as error:
            raise ValueError(str(error).replace("y contains", "groups contains")) from None
        count = len(distinct)
    data = open_its_data(model, Batch(X, y, sample_weight, offset, groups))
    with computing(data):
        fitted = Fitted.of(model, data)
        labels = fitted.classes.tolist()
        if reference is not None and reference not in labels:
            raise ValueError(
                f"reference must be one of the classes {labels[:10]}, not {reference!r}."
            )
        base = 0 if reference is None else labels.index(reference)
        estimates = estimate(fitted, base, getattr(model, "_separated", False), robust, count)
        return Summary(model, fitted, estimates, base, "clustered" if count else cov, float(level))


class Summary:
    """What `summary` returns. A term that is not estimable has NaN throughout.

    Attributes
    ----------
    terms : the intercept, then the columns and levels, without reference levels
    classes, reference : the classes that have rows here, and the one that they are set against
    coef, std_err, z, p_value, ci_low, ci_high, odds_ratio : by term; for softmax, classes by terms
    covariance : square, in the order of `coef.ravel()`
    collinear, diverging : the terms that are not estimable, by cause
    n_obs : the total weight
    log_likelihood, null_log_likelihood, deviance, null_deviance, aic, bic, mcfadden_r2 : float
    df_model : how many independent coefficients the model has beyond its intercepts
    lr_statistic, lr_p_value, wald_statistic, wald_p_value : the tests of those against 0
    """

    def __init__(
        self, model: Any, fitted: Fitted, estimates: Estimates, base: int, cov: str, level: float
    ) -> None:
        layout, self.cov, self.level = fitted.trainer.design.layout, cov, level
        self.classes, self.reference = (
            np.delete(fitted.classes, base),
            fitted.classes.tolist()[base],
        )
        self.has_intercept = bool(model.fit_intercept)
        self._firth, self._groups = model._penalty().firth, estimates.groups
        self._weighted = fitted.outcomes.total != fitted.trainer.data.census.rows
        shown = np.append(model.fit_intercept, np.ones(layout.width, bool))
        shown[layout.idle() + 1] = False
        self.terms = np.array(["intercept", *layout.names()], object)[shown]
        places, count = np.flatnonzero(np.tile(shown, len(self.classes))), len(self.classes)
        shape = (count, len(self.terms)) if count > 1 else (len(self.terms),)
        self.coef = estimates.coef[places].reshape(shape)
        self.covariance = estimates.covariance[np.ix_(places, places)]
        self.std_err = np.sqrt(self.covariance.diagonal()).reshape(shape)
        self.z, self.odds_ratio = self.coef / self.std_err, np.exp(self.coef)
        self.p_value, margin = 2 * ndtr(-np.abs(self.z)), -ndtri((1 - level) / 2) * self.std_err
        self.ci_low, self.ci_high = self.coef - margin, self.coef + margin
        self._collinear, diverging = (
            each[places].reshape(count, -1) for each in (estimates.collinear, estimates.diverging)
        )
        self.collinear = self.terms[self._collinear.any(axis=0)].tolist()
        self.diverging = self.terms[diverging.any(axis=0)].tolist()

        self.n_obs, rank = fitted.outcomes.total, int((~self._collinear).sum())
        self.log_likelihood, self.null_log_likelihood, saturated = log_likelihoods(fitted)
        self.deviance = 2 * (saturated - self.log_likelihood)
        self.null_deviance = 2 * (saturated - self.null_log_likelihood)
        self.aic = 2 * rank - 2 * self.log_likelihood
        self.bic = float(np.log(self.n_obs)) * rank - 2 * self.log_likelihood
        self.mcfadden_r2 = 1 - self.log_likelihood / self.null_log_likelihood
        self.df_model = rank - count * bool(model.fit_intercept)
        self.lr_statistic = max(self.null_deviance - self.deviance, 0.0)
        slopes = ~self._collinear & (np.arange(len(self.terms)) >= model.fit_intercept)
        self.wald_statistic = self._wald(slopes.ravel())
        self.lr_p_value, self.wald_p_value = (
            float(chdtrc(self.df_model, each)) if self.df_model else np.nan
            for each in (self.lr_statistic, self.wald_statistic)
        )
        if cov != "model":  # the likelihood is then not taken to be right
            self.lr_p_value = np.nan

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
            p_text = "<1e-16" if p < 1e-16 else f"{p:.3g}"
            return [
                self.terms[term],
                f"{coef:.6g}",
                f"{error:.6g}",
                f"{z:.2f}",
                p_text,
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
        fit = [["fit", ""], ["total weight" if self._weighted else "rows", f"{self.n_obs:,.12g}"]]
        fit += ([name, f"{value:,.3f}"] for name, value in overall.items())
        fit.append(["McFadden's R2", f"{self.mcfadden_r2:.4f}"])
        if np.isfinite(test[2]):
            fit.append([f"{test[0]} chi2({self.df_model})", f"{test[1]:,.3f}"])
            fit.append(["its p", "<1e-16" if test[2] < 1e-16 else f"{test[2]:.3g}"])
        return [*tables, fit]

    def _notes(self) -> list[str]:
        weights = "counts of observations" if self.cov == "model" else "sampling weights"
        notes = [
            f"Standard errors: {self.cov}"
            + (f", in {self._groups:,} groups." if self._groups else ".")
            + (f" Weights are taken as {weights}." if self._weighted else "")
            + (" Estimates: Firth's." if self._firth else "")
        ]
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
