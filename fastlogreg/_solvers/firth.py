"""Firth's objective, by L-BFGS on the Hessian of the loss."""

from dataclasses import replace

from .._objective.firth import Firth
from .._objective.objective import Point
from .descent import descend
from .ladder import Ladder
from .lbfgs import Lbfgs
from .line_search import full_step
from .minimise import Settings, for_inference, minimise
from .result import Result, Status
from .rungs import NEGLIGIBLE_WORK, exact_rung

_LIKELIHOOD_ITERATIONS = 25
_POLISHING_STEPS, _ROUNDING_GAP = 15, 1e-24
_CLOSER = 1e-4  # the penalty's own curvature is learnt, so the last step gains less than Newton's


def minimise_firth(objective: Firth, settings: Settings) -> Result:
    """Starts from the maximum of the likelihood, which costs far less, if that exists."""
    cheap = replace(settings, max_iter=_LIKELIHOOD_ITERATIONS, report=None)
    likeliest = minimise(objective.without_penalty(), cheap)
    point = objective.evaluate(likeliest.coef) if likeliest.status is Status.CONVERGED else None
    if not (point and point.value <= objective.null_model()[1]):
        point = objective.evaluate(objective.null_model()[0])
    tolerance = for_inference(objective, settings, _CLOSER)
    rung = exact_rung(objective)
    assert rung is not None
    ladder = Ladder(objective, [rung], tolerance, settings.seed)
    ladder.build(point)
    method = Lbfgs(objective, ladder, tolerance)
    result, point = descend(method, point, settings.iterations, False, settings.report)
    if result.status is Status.CONVERGED and rung.work < NEGLIGIBLE_WORK:
        point = _polished(method, point)
    return replace(result, coef=objective.without_collinear(point.coef))


def _polished(method: Lbfgs, point: Point) -> Point:
    """A small problem goes on to rounding level, as it would under Newton's method."""
    step = method.propose(point)
    for _ in range(_POLISHING_STEPS):
        if step.gap < _ROUNDING_GAP or not (
            end := full_step(method.objective, point, step.direction)
        ):
            break
        method.learn(point, end, 1.0)
        point, step = end, method.propose(end)
    return point
