"""The approximations of the Hessian that are worth using on an objective, in rising order."""

import math
from itertools import pairwise
from typing import NamedTuple

from .._objective.curvature import MAX_ENTRIES, Curvature
from .._objective.diagonal import Diagonal
from .._objective.free_hessian import FreeHessian
from .._objective.grams import Sampling
from .._objective.heavy_block import HeavyBlock
from .._objective.hessian import ClassBlocks, Full
from .._objective.kronecker import Kronecker
from .._objective.low_rank import LowRank
from .._objective.objective import Objective

NEGLIGIBLE_WORK = 2e6

_ROWS_PER_COLUMN = 8  # the least sample from which a Gram matrix is of use
_FIRST_BUILD_PASSES = 14  # about what the diagonal needs even on uncorrelated columns
_FIRST_BUILD_PASSES_WITH_KINKS = 60  # it then needs a solve for each face
_LEAST_SAVING = 1.5  # a rung must be this much cheaper than every better one
_LEAST_COARSE_SAVING = 6  # likewise for those that only improve on the diagonal


class Rung(NamedTuple):
    kind: type[Curvature]
    objective: Objective  # the whole, or a sample that stands in for it
    rows: float  # drawn from that for each Gram matrix
    work: float


def _rung(kind: type[Curvature], objective: Objective, rows: float) -> Rung:
    sampled = rows < objective.source.rows / 2 and not kind.is_coarse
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


def _kinds(objective: Objective) -> list[type[Curvature]]:
    kinds: list[type[Curvature]] = [Diagonal, HeavyBlock, LowRank]
    if not objective.is_smooth:
        kinds = [Diagonal, FreeHessian]
    elif objective.coupled:
        kinds += [Kronecker, ClassBlocks, Full] if objective.is_softmax else [Full]
    return [
        kind for kind in kinds if kind.suits(objective) and kind.entries(objective) <= MAX_ENTRIES
    ]


def _saves(rung: Rung, better: Rung) -> bool:
    between = rung.kind.is_coarse and rung.kind is not Diagonal
    return rung.work * (_LEAST_COARSE_SAVING if between else _LEAST_SAVING) < better.work


def rungs(objective: Objective, sample: Objective | None) -> list[Rung]:
    """From the best rung that is cheap enough to start on, to the best that fits in memory.

    No fit starts on a coarse rung above the diagonal: only slow progress shows that it would pay.
    """
    kinds = _kinds(objective)
    ladder = [_balanced(kind, objective, objective.pass_work) for kind in kinds]
    while ladder[-1].rows < math.inf:
        ladder.append(_rung(kinds[-1], objective, 4 * ladder[-1].rows))
    ladder = [
        rung
        for index, rung in enumerate(ladder)
        if all(_saves(rung, better) for better in ladder[index + 1 :])
    ]
    passes = _FIRST_BUILD_PASSES if objective.is_smooth else _FIRST_BUILD_PASSES_WITH_KINKS
    budget = passes * objective.pass_work + NEGLIGIBLE_WORK

    def is_a_start(rung: Rung) -> bool:
        return rung.work <= budget and not rung.kind.is_coarse

    for before, rung in pairwise(ladder):
        if is_a_start(rung) and rung.kind is not before.kind:
            ladder = ladder[ladder.index(rung) :]
    if sample is None:
        return ladder
    for index in reversed(range(1, len(kinds))):
        if is_a_start(stand_in := _balanced(kinds[index], sample, objective.pass_work)):
            return [stand_in, *(rung for rung in ladder if rung.kind in kinds[index:])]
    return ladder
