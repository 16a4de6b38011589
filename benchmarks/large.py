"""Dataframes, Parquet and Dask: for asv, and at full size with `python -m benchmarks.large`."""

import argparse
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastlogreg import LogisticRegression, Parquet

from . import workloads
from .timing import fastest_close, median_seconds

_SHRINK = {"small": 50, "large": 1}
_FILE_ROWS = 250_000  # 200 MB


def _write_parquet(folder: Path, files: range, rows: int = _FILE_ROWS) -> None:
    """Rows like those of `tall`: those of one problem, with new noise for each file."""
    import pyarrow
    from pyarrow import parquet

    X, y = workloads.synthetic(rows, 100, 2, seed=0)
    for number in files:
        noisy = X + 0.3 * np.random.default_rng(number).standard_normal(X.shape)
        table = pyarrow.table({f"x{at}": column for at, column in enumerate(noisy.T)} | {"y": y})
        parquet.write_table(table, folder / f"{number:03}.parquet", use_dictionary=False)


class _CountedParquet(Parquet):
    reads = 0

    def _batches(self, labelled: bool) -> Iterator[Any]:
        _CountedParquet.reads += 1
        return super()._batches(labelled)


class Frames:
    params = (("pandas", "polars"), tuple(_SHRINK))
    param_names = ("library", "size")

    def setup(self, library: str, size: str) -> None:
        import polars

        self.X, self.y = workloads.categories(1_000_000 // _SHRINK[size])
        self.X = polars.from_pandas(self.X) if library == "polars" else self.X
        self.model = LogisticRegression().fit(self.X, self.y)

    def time_fit(self, *_: object) -> None:
        self.model.fit(self.X, self.y)

    def time_predict_proba(self, *_: object) -> None:
        self.model.predict_proba(self.X)


class Streams:
    params, param_names, timeout = (tuple(_SHRINK),), ("size",), 300

    def setup(self, size: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        _write_parquet(Path(self.folder.name), range(4), _FILE_ROWS // _SHRINK[size])
        self.source = _CountedParquet(self.folder.name, "y")
        self.time_fit()

    def teardown(self, *_: object) -> None:
        self.folder.cleanup()

    def time_fit(self, *_: object) -> None:
        _CountedParquet.reads = 0
        LogisticRegression().fit(self.source)

    def track_reads(self, *_: object) -> int:
        return _CountedParquet.reads

    track_reads.unit = "reads"


def frames() -> None:
    import glum
    import pandas
    import polars

    X, y = workloads.flights_frame()
    expanded = pandas.get_dummies(X).to_numpy(float)

    def value(model: Any) -> float:
        return workloads.objective(expanded, y, model.coef_, model.intercept_)

    def peer(tol: float) -> Any:  # always from pandas, since it fails on categories in polars 2
        settings = {"family": "binomial", "alpha": 1 / len(y), "l1_ratio": 0}
        return glum.GeneralizedLinearRegressor(**settings, gradient_tol=tol).fit(X, y)

    lowest = value(LogisticRegression().fit(X, y))
    theirs, tol = fastest_close(peer, value, lowest)
    as_text = X.astype({"month": str}).astype({"month": "category"})  # polars has no other kind
    for name, frame in {"pandas": X, "polars": polars.from_pandas(as_text)}.items():
        assert abs(LogisticRegression().fit(frame, y).loss_curve_[-1] / lowest - 1) < 1e-9
        seconds = median_seconds(partial(LogisticRegression().fit, frame, y), 9)
        print(f"{name}: {seconds:.3f} s, glum tol={tol:g} {theirs:.3f} s, {theirs / seconds:.1f}x")


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def _stream(folder: Path) -> str:
    start = time.perf_counter()
    value = LogisticRegression().fit(_CountedParquet(folder, "y")).loss_curve_[-1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    seconds, reads = time.perf_counter() - start, _CountedParquet.reads
    return f"{seconds:.1f} s, {reads} reads, {peak:.0f} MB resident, objective {value:.13f}"


def _in_memory(folder: Path) -> str:
    import pandas

    paths = sorted(folder.iterdir())
    X = np.empty((len(paths), _FILE_ROWS, 100))
    y = np.empty((len(paths), _FILE_ROWS), int)
    for at, path in enumerate(paths):
        table = pandas.read_parquet(path)
        y[at], X[at] = table.pop("y"), table
    value = LogisticRegression().fit(X.reshape(-1, 100), y.ravel()).loss_curve_[-1]
    return f"in memory {value:.13f}"


def parquet() -> None:
    """Needs 11 GB in the temporary folder, and as much memory for the comparison."""
    with tempfile.TemporaryDirectory() as name:
        for files in (range(5), range(5, 50)):
            _in_new_process(_write_parquet, folder := Path(name), files)
            size = sum(path.stat().st_size for path in folder.iterdir()) / 1e9
            if not files.start:
                _in_new_process(_stream, folder)  # compiles
            print(
                f"{size:.1f} GB:", *(_in_new_process(job, folder) for job in (_stream, _in_memory))
            )


def _chunk(seed: int, rows: int) -> Any:
    """Rows like those of `_write_parquet`."""
    X, y = workloads.synthetic(rows, 50, 2, seed=0)
    return X + 0.3 * np.random.default_rng(seed).standard_normal(X.shape), y


def cluster(chunks: int = 40, rows: int = 250_000) -> None:
    import dask
    import dask.array as da
    from dask_ml.linear_model import LogisticRegression as Peer
    from distributed import Client, wait

    made = [dask.delayed(_chunk, nout=2)(seed, rows) for seed in range(chunks)]
    X = da.concatenate([da.from_delayed(each[0], (rows, 50), float) for each in made])
    y = da.concatenate([da.from_delayed(each[1], (rows,), int) for each in made])
    held, labels = dask.compute(X, y)
    model = LogisticRegression()
    alone, lowest = median_seconds(partial(model.fit, held, labels)), model.loss_curve_[-1]
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    ):
        wait(persisted := dask.persist(X, y))
        seconds = median_seconds(partial(model.fit, *persisted))
        gap = model.loss_curve_[-1] / lowest - 1
        print(f"in memory: {alone:.2f} s")
        print(f"cluster: {seconds:.2f} s at gap {gap:.0e}, {seconds / alone:.2f}x that")

        def value(peer: Any) -> float:
            return workloads.objective(held, labels, peer.coef_, peer.intercept_)

        for solver in ("lbfgs", "newton"):
            # Its newton has no penalty, which at this size moves the objective by less than 1e-6.
            def fit(tol: float, solver: str = solver) -> Any:
                return Peer(solver=solver, tol=tol, solver_kwargs={"normalize": False}).fit(
                    *persisted
                )

            theirs, tol = fastest_close(fit, value, lowest, first=1e4 if solver == "lbfgs" else 1.0)
            print(
                f"dask-ml {solver} tol={tol:g}: {theirs:.1f} s, {theirs / seconds:.1f}x", flush=True
            )


def main() -> None:
    jobs = {job.__name__: job for job in (frames, parquet, cluster)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("job", choices=jobs)
    warnings.simplefilter("ignore")
    jobs[parser.parse_args().job]()


if __name__ == "__main__":
    main()
