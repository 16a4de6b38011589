"""The approximations of the Hessian that are worth using on an objective, in rising order."""

import math
from typing import NamedTuple

from .._objective.curvature import MAX_ENTRIES, Curvature
from .._objective.diagonal import Diagonal
from .._objective.free_hessian import FreeHessian
from .._objective.grams import Sampling
from .._objective.heavy_block import HeavyBlock
from .._objective.hessian import ClassBlocks, Full
from .._objective.kronecker import Kronecker
from .._objective.objective import Objective

NEGLIGIBLE_WORK = 2e6

_ROWS_PER_COLUMN = 8  # the least sample from which a Gram matrix is of use
_FIRST_BUILD_PASSES = 14  # about what the diagonal needs even on uncorrelated columns
_FIRST_BUILD_PASSES_WITH_KINKS = 60  # it then needs a solve for each face
_LEAST_SAVING = 1.5  # a rung must be this much cheaper than every better one


class Rung(NamedTuple):
    kind: type[Curvature]
    objective: Objective  # the whole, or a sample that stands in for it
    rows: float  # drawn from that for each Gram matrix
    work: float

    @property
    def is_coarse(self) -> bool:
        """Whether it knows only the diagonal of most columns."""
        return issubclass(self.kind, Diagonal)


def _rung(kind: type[Curvature], objective: Objective, rows: float) -> Rung:
    sampled = rows < objective.source.rows / 2 and not issubclass(kind, Diagonal)
    rows = rows if sampled else math.inf
    work = kind.work(objective, Sampling(rows, single=objective.tolerates_single))
    work += objective.pass_work * (0 < rows < math.inf)  # its share of finding the leverages
    return Rung(kind, objective, rows, work)


def exact_rung(objective: Objective) -> Rung | None:
    """The Hessian itself, unless it is too large to form."""
    kind = Full if objective.is_smooth else FreeHessian
    fits = objective.coupled and kind.entries(objective) <= MAX_ENTRIES
    return _rung(kind, objective, math.inf) if fits else None


def _balanced(kind: type[Curvature], objective: Objective, pass_work: float) -> Rung:
    """The rung whose sample costs up to half as much as a pass, or as the rest of the build."""
    rung = _rung(kind, objective, _ROWS_PER_COLUMN * objective.columns)
    fixed = _rung(kind, objective, 0).work
    while rung.rows < math.inf:
        larger = _rung(kind, objective, 2 * rung.rows)
        if larger.work - fixed > max(fixed, pass_work) / 2:
            break
        rung = larger
    return rung


def rungs(objective: Objective, sample: Objective | None) -> list[Rung]:
    """From the best rung that is cheap enough to start on, to the best that fits in memory."""
    kinds: list[type[Curvature]] = [Diagonal, HeavyBlock, Kronecker, ClassBlocks, Full]
    if not objective.is_softmax:
        kinds = [Diagonal, HeavyBlock] + [Full] * objective.coupled
    if not objective.is_smooth:
        kinds = [Diagonal, FreeHessian]
    kinds = [
        kind for kind in kinds if kind.suits(objective) and kind.entries(objective) <= MAX_ENTRIES
    ]
    ladder = [_balanced(kind, objective, objective.pass_work) for kind in kinds]
    while ladder[-1].rows < math.inf:
        ladder.append(_rung(kinds[-1], objective, 4 * ladder[-1].rows))
    ladder = [
        rung
        for index, rung in enumerate(ladder)
        if all(_LEAST_SAVING * rung.work < better.work for better in ladder[index + 1 :])
    ]
    budget = (
        _FIRST_BUILD_PASSES if objective.is_smooth else _FIRST_BUILD_PASSES_WITH_KINKS
    ) * objective.pass_work + NEGLIGIBLE_WORK
    for rung, before in reversed(list(zip(ladder[1:], ladder, strict=False))):
        # Only slow progress shows that a heavy block would pay.
        if rung.work <= budget and rung.kind is not before.kind and not rung.is_coarse:
            ladder = ladder[ladder.index(rung) :]
            break
    if sample is None:
        return ladder
    stand_ins = [_balanced(kind, sample, objective.pass_work) for kind in kinds[1:]]
    for stand_in in reversed(stand_ins):
        if stand_in.work <= budget and not stand_in.is_coarse:
            as_good = kinds[kinds.index(stand_in.kind) :]
            return [stand_in, *(rung for rung in ladder if rung.kind in as_good)]
    return ladder
