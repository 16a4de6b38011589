"""Timed fits in a warm process of their own, which can be stopped when a fit takes too long."""

import multiprocessing
import pickle
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..workloads import objective
from .contenders import CONTENDERS

_WARM_UP_ROWS, _WARM_UP_COLUMNS = 200, 20


class Run(NamedTuple):
    contender: str
    tol: float
    seconds: float
    objective: float


class ContenderFailed(Exception):
    pass


def _serve(name: str, data: Path, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    X, y, penalty = pickle.loads(data.read_bytes())
    fit = CONTENDERS[name].fit
    try:
        labels = np.arange(_WARM_UP_ROWS) % min(y.max() + 1, 3)
        fit(
            X[:_WARM_UP_ROWS, :_WARM_UP_COLUMNS].copy(), labels, 1e-4, *penalty
        )  # imports and compiles
        pipe.send(None)
        while tol := pipe.recv():
            start = time.perf_counter()
            coef, intercept = fit(X, y, tol, *penalty)
            pipe.send(time.perf_counter() - start)
            pipe.send(objective(X, y, coef, intercept, *penalty))
            time.sleep(0.3)  # until BLAS's threads have stopped spinning
            pipe.send(None)
    except Exception as error:
        pipe.send(ContenderFailed(f"{type(error).__name__}: {error}"))


class Runner:
    """Times one contender on the (X, y, penalty) pickled at `data`."""

    def __init__(self, name: str, data: Path) -> None:
        self._name, self._data = name, data
        self._process: multiprocessing.process.BaseProcess | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None

    def _receive(self) -> float:
        try:
            message = self._pipe.recv()
        except EOFError:
            raise ContenderFailed("its process died") from None
        if isinstance(message, ContenderFailed):
            raise message
        return message

    def run(self, tol: float, limit: float) -> Run | None:
        """One fit, or None if it needs more than `limit` seconds."""
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(self._name, self._data, theirs))
            self._process.start()
            theirs.close()
            self._receive()
        self._pipe.send(tol)
        if not self._pipe.poll(limit):
            self.__exit__()
            return None
        seconds, value, _ = self._receive(), self._receive(), self._receive()
        return Run(self._name, tol, seconds, value)
