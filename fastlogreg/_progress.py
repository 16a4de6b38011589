"""Progress bars."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress(verbose: int, tolerance: float) -> Iterator[Callable[[float], None] | None]:
    """Gives the function that takes each iteration's estimated gap, or None when silent."""
    if not verbose:
        yield None
        return
    # The gap falls about geometrically, so the bar counts its digits.
    digits = -math.log10(min(max(tolerance, 1e-15), 0.1))
    iterations = 0
    layout = "fit {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(total=digits, bar_format=layout, miniters=0) as bar:

        def report(gap: float) -> None:
            nonlocal iterations
            iterations += 1
            bar.set_postfix_str(f"iteration {iterations}, estimated gap {gap:.1e}", refresh=False)
            bar.n = max(bar.n, min(-math.log10(max(gap, 1e-300)), digits))
            bar.update(0)

        yield report


@contextmanager
def counting_fits(verbose: int, total: int) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each fit."""
    with tqdm(total=total, unit="fit", disable=not verbose) as bar:
        yield bar.update
