"""Lists the worst ratios first. Above 1, we are the faster."""

import argparse
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

from .cases import Case
from .jobs import JOBS, LIMIT


def _line(ratio: float, what: str, seconds: float, case: str) -> str:
    return f"{ratio:6.2f}x  {what:22} {1000 * seconds:10.3f} ms  {case}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"from {', '.join(JOBS)}; default: all")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--cases", type=int, default=20, help="for each job")
    parser.add_argument("--size", type=float, default=1e7, help="about the most entries of X")
    parser.add_argument("--least", type=float, default=0, help="about the fewest entries of X")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = []
    for name in options.jobs or JOBS:
        job, share, most_coefficients = JOBS[name]
        for seed in range(options.seed, options.seed + options.cases):
            case = Case.draw(seed, options.least * share, options.size * share, most_coefficients)
            with tempfile.TemporaryDirectory() as folder:
                X, y = case.data()
                for what, ours, theirs in job(case, X, y, case.hold(X, y, Path(folder))):
                    found.append((theirs / ours, what, ours, str(case)))
                    print(_line(*found[-1]), file=sys.stderr, flush=True)
    print(*(_line(*each) for each in sorted(found)), sep="\n")
    print(f"\nPeers that can be stopped are, at {LIMIT}x.")
    for what in dict.fromkeys(each[1] for each in found):
        ratios = [each[0] for each in found if each[1] == what]
        spread = f"worst {min(ratios):.2f}x, median {statistics.median(ratios):.2f}x"
        print(f"{what:22} {len(ratios):3} cases: {spread}, {sum(r < 1 for r in ratios)} below 1")


if __name__ == "__main__":
    main()
