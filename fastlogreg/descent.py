"""The settings of gradient descent. Pickles name this module, so it keeps its name."""

from sklearn.base import BaseEstimator


class GradientDescent(BaseEstimator):  # type: ignore[misc]
    """A value for `LogisticRegression(solver=...)`. A grid search reaches it as `solver__name`.

    Parameters
    ----------
    learning_rate : float or None, default=None
        Each step is exactly this times the gradient of the penalised mean loss. None chooses a
        safe rate for each column, so that they need no scaling.
    batch_size : int or None, default=None
        The rows in each shuffled mini-batch. None uses all rows for every step.
    momentum : float, default=0.0
        The share of the previous step that is added to the next, from 0 to below 1.
    """

    def __init__(
        self,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        momentum: float = 0.0,
    ) -> None:
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.momentum = momentum
