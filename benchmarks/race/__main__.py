"""Race fastlogreg's default fit against other libraries, to the same accuracy."""

import argparse
from pathlib import Path

from ..workloads import WORKLOADS
from .heat import Heat
from .report import draw, table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"from {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one fit")
    parser.add_argument("--plot", type=Path, default="race.png", help="where to draw the picture")
    parser.add_argument("--quick", action="store_true", help="only the known winners; no picture")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    heats = [Heat(name, options.limit) for name in options.workloads or WORKLOADS]
    for heat in heats:
        print(heat.workload, flush=True)
        heat.race(*WORKLOADS[heat.workload](), quick=options.quick)
    print(table(heats))
    if not options.quick:
        draw(heats, options.plot)


if __name__ == "__main__":
    main()
