"""The warnings that users can filter."""

from sklearn.exceptions import ConvergenceWarning


class SeparationWarning(ConvergenceWarning):  # type: ignore[misc]
    """Without a penalty, some coefficients have no finite optimum on this data."""
