"""One workload's race: our default fit against the fastest peer setting that gets close."""

import pickle
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..timing import PEER_GAP
from ..workloads import PENALTIES
from .contenders import CONTENDERS, OURS, WINNERS
from .timing import ContenderFailed, Run, Runner

_OUR_DEFAULT = 1e-8
_FIRST_TOLERANCE = 4  # as a negative power of ten
_REPEATS, _REPEAT_SECONDS = 5, 20
_SLACK = 1.15  # on the best time so far, so that noise does not decide a near tie


@dataclass
class Heat:
    workload: str
    limit: float  # seconds for one fit
    runs: list[Run] = field(default_factory=list)
    ours: Run | None = None
    peer: Run | None = None

    def gap(self, run: Run) -> float:
        """The relative distance from the lowest objective that anyone reached."""
        lowest = min(other.objective for other in self.runs)
        return float((run.objective - lowest) / lowest)

    def race(self, X: Any, y: Any, quick: bool = False) -> None:
        """If `quick`, only against the peer and tolerance that won the last full race."""
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder) / "data.pickle"
            penalty = PENALTIES.get(self.workload, (1.0, 0.0))
            data.write_bytes(pickle.dumps((X, y, penalty), protocol=5))
            with Runner(OURS, data) as runner:
                for tol in (1e-13, 1e-2, 1e-4, 1e-6)[: 1 if quick else None]:  # the first compiles
                    self._record(runner.run(tol, self.limit))
            if quick and self.workload in WINNERS:
                name, tol = WINNERS[self.workload]
                with Runner(name, data) as runner:
                    self.peer = self._record(runner.run(tol, self.limit))
            for name, contender in () if quick else CONTENDERS.items():
                if name != OURS and contender.can_fit(X.shape[1], y.max() + 1, penalty[1]):
                    try:
                        with Runner(name, data) as runner:
                            self._tune(runner)
                    except ContenderFailed as error:
                        print(f"  {name} failed: {str(error)[:200]}", flush=True)
            self._final(data)

    def _record(self, run: Run | None) -> Run | None:
        if run:
            self.runs.append(run)
            print(
                f"  {run.contender:30} tol {run.tol:.0e} {run.seconds:8.3f} s"
                f"  gap {self.gap(run):.1e}",
                flush=True,
            )
        return run

    def _tune(self, runner: Runner) -> None:
        """Find the loosest tolerance that gets close, to half a power of ten."""

        def attempt(digits: float) -> bool | None:
            """Whether it got close; None if it ran out of time."""
            limit = min(self.limit, self.peer.seconds * _SLACK) if self.peer else self.limit
            run = self._record(runner.run(10.0**-digits, limit))
            if run is None:
                return None
            close = self.gap(run) <= PEER_GAP
            if close and (self.peer is None or run.seconds < self.peer.seconds):
                self.peer = run
            return close

        digits: float = _FIRST_TOLERANCE
        while (close := attempt(digits)) is False and digits < 12:
            if len({run.objective for run in self.runs[-3:]}) == 1:
                return  # something other than the tolerance stops it
            digits += 1
        # Now too tight or too slow: loosen until the fit ends too far from the optimum.
        floor = digits - 1 if digits > _FIRST_TOLERANCE else 1
        while close is not False:
            digits -= 0.5 if close or digits > _FIRST_TOLERANCE else 1.5
            if digits <= floor:
                break
            close = attempt(digits)

    def _final(self, data: Path) -> None:
        """Time both winners again, one after the other, and keep each one's median."""
        self.ours = self._median(OURS, _OUR_DEFAULT, data, [])
        if self.peer and self.peer.seconds < _REPEAT_SECONDS:
            self.peer = self._median(self.peer.contender, self.peer.tol, data, [self.peer])

    def _median(self, name: str, tol: float, data: Path, runs: list[Run]) -> Run:
        with Runner(name, data) as runner:
            runner.run(tol, 3600)
            runs += filter(None, (runner.run(tol, 3600) for _ in range(_REPEATS - len(runs))))
        median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        self._record(median)
        return median
