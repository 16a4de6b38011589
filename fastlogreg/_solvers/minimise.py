"""From an objective to its minimum: choose a start and a method, then descend."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .._kernels.arrays import Array
from .._objective.composite import Composite
from .._objective.objective import NotFiniteError, Objective, Point
from .._objective.row_space import row_space, row_space_work
from .descent import descend
from .hybrid import Hybrid
from .ladder import Ladder
from .lbfgs import Lbfgs
from .method import Method
from .newton import Newton
from .proximal import Proximal
from .result import Result, Status
from .rungs import Rung, exact_rung, rungs
from .shelf import Shelf
from .working_sets import minimise_on_working_sets

_ITERATIONS = 1000
_SAMPLE_ROWS_PER_COEFFICIENT = 8
_SAMPLE_ITERATIONS = 15
_WIDE_PASSES = 90  # that a fit with more columns than rows typically takes
_EXACT_PASSES = {"auto": 3, "newton": 200, "lbfgs": 0}  # the most that an exact Hessian may cost
_METHODS: dict[str, type[Method]] = {"auto": Hybrid, "newton": Newton, "lbfgs": Lbfgs}
_MATRIX_PASSES = 300
_BORROWING_WORK = 1e6
_ALL_FREE_PASSES = 15  # the most that the Hessian may cost for a fit to need no working sets
_STANDARD_ERRORS = 1e-3
_AS_AFTER_A_STEP = 1e-3  # of the tolerance
_FINEST_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Settings:
    solver: str  # "auto", "newton" or "lbfgs"
    tolerance: float
    max_iter: int | None
    seed: int
    observations: float  # how many rows the weights stand for
    report: Callable[[float], None] | None = None
    shelf: Shelf | None = None

    @property
    def iterations(self) -> int:
        return _ITERATIONS if self.max_iter is None else self.max_iter


def minimise(objective: Objective, settings: Settings, start: Array | None = None) -> Result:
    """The minimum, from `start` if there is one and it beats the null model."""
    tolerance = settings.tolerance if objective.has_optimum else for_inference(objective, settings)
    settings = replace(settings, tolerance=max(tolerance, _FINEST_TOLERANCE))
    if start is None:
        objective.use_single_if_it_pays()
    return _minimise(objective, settings, start, rough=False)


def for_inference(objective: Objective, settings: Settings, share: float = 1.0) -> float:
    """The tolerance, or less: 2 n (f - min f) is the squared distance in standard errors."""
    close = _STANDARD_ERRORS**2 / (2 * settings.observations * objective.null_model()[1])
    return max(min(settings.tolerance, close * share), _FINEST_TOLERANCE)


def _minimise(objective: Objective, settings: Settings, start: Array | None, rough: bool) -> Result:
    sample, solved = None, False
    if start is None and settings.iterations and objective.coupled:
        start, sample, solved = _cheap_start(objective, settings)
    if (shelf := settings.shelf) and shelf.last:
        point = objective.penalised(shelf.last)
    else:
        point = _first_point(objective, start)
    if solved and (gap := objective.ridge_gap(point)) <= _AS_AFTER_A_STEP * settings.tolerance:
        return Result(point.coef, Status.CONVERGED, gap, [point.value])
    if not isinstance(objective, Composite) or _matrix_in_reach(
        objective, rungs(objective, sample), _ALL_FREE_PASSES
    ):
        return _descend(objective, point, sample, settings, rough)

    def solve(
        held: Composite, start: Point, tolerance: float, max_iter: int, rough: bool
    ) -> Result:
        inner = replace(settings, tolerance=tolerance, max_iter=max_iter, shelf=None)
        return _descend(held, start, None, inner, rough)

    return minimise_on_working_sets(
        objective, point, solve, settings.tolerance, settings.iterations, rough, shelf
    )


def _descend(
    objective: Objective, point: Point, sample: Objective | None, settings: Settings, rough: bool
) -> Result:
    method, shelf = _method(objective, sample, settings), settings.shelf
    method.ladder.rough = rough and not objective.is_smooth
    method.ladder.begin(point, shelf.curvature if shelf else None)
    result, point = descend(method, point, settings.iterations, rough, settings.report, sample)
    if shelf:
        shelf.curvature, shelf.last = method.ladder.curvature, objective.unpenalised(point)
    return result


def _cheap_start(
    objective: Objective, settings: Settings
) -> tuple[Array | None, Objective | None, bool]:
    """The optimum of a much smaller problem, if there is one; the sample that it came from; and
    whether it is that of the whole problem too."""
    rows, coefficients = objective.source.rows, objective.columns * objective.outputs
    size = objective.source.sample_rows
    inner = replace(settings, solver="auto", report=None, shelf=None)
    if size >= _SAMPLE_ROWS_PER_COEFFICIENT * coefficients:
        sample = objective.sample(settings.seed)
        # The sample's optimum is off by coefficients / (2 size) anyway.
        tolerance = 0.1 * coefficients / (2 * size)
        inner = replace(inner, tolerance=tolerance, max_iter=_SAMPLE_ITERATIONS)
        return _minimise(sample, inner, None, rough=True).coef, sample, False
    saved_passes = _WIDE_PASSES * (1 - (rows + 1) / objective.columns)
    if (
        objective.columns > 1.5 * rows
        and row_space_work(objective) < saved_passes * objective.pass_work
    ):
        reduced, expand = row_space(objective)
        tolerance = max(0.1 * _AS_AFTER_A_STEP * settings.tolerance, _FINEST_TOLERANCE)
        inner = replace(inner, tolerance=tolerance, max_iter=200)
        objective.give_up_single()
        result = _minimise(reduced, inner, None, rough=True)
        return expand(result.coef), None, result.status is Status.CONVERGED
    return None, None, False


def _first_point(objective: Objective, start: Array | None) -> Point:
    null_coef, null_value = objective.null_model()
    point = None if start is None else _finite_point(objective, start)
    if point and point.value <= null_value:
        return point
    if null := _finite_point(objective, null_coef):  # an offset or bounds may make it worse
        return point if point and point.value < null.value else null
    raise NotFiniteError


def _finite_point(objective: Objective, coef: Array) -> Point | None:
    """None if X is at fault, and not merely the range of float32."""
    point = objective.evaluate(coef)
    if not point.is_finite:
        point = objective.in_double(point)
    return point if point.is_finite else None


def _matrix_in_reach(
    objective: Objective, ladder: list[Rung], passes: int = _MATRIX_PASSES
) -> bool:
    budget = passes * objective.pass_work
    return any(not rung.kind.is_coarse and rung.work < budget for rung in ladder)


def only_coarse_curvature_is_in_reach(objective: Objective) -> bool:
    return not _matrix_in_reach(objective, rungs(objective, None))


def _method(objective: Objective, sample: Objective | None, settings: Settings) -> Method:
    exact, solver = exact_rung(objective), settings.solver
    kind = _METHODS[solver]
    sampled = solver == "auto" and sample is not None
    if exact and exact.work <= _EXACT_PASSES[solver] * objective.pass_work and not sampled:
        ladder = [exact]
        # Beside a like fit, its Hessian and a few more passes beat a Hessian for each step.
        if not (settings.shelf and settings.shelf.curvature and exact.work > _BORROWING_WORK):
            kind = Newton
    else:
        ladder = rungs(objective, sample)
    tolerance, kind = settings.tolerance, kind if objective.is_smooth else Proximal
    parts = objective, Ladder(objective, ladder, tolerance, settings.seed), tolerance
    return Hybrid(*parts, settings.iterations) if kind is Hybrid else kind(*parts)
