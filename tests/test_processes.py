"""Threads, forks, interrupts and the compilation cache."""

import os
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastlogreg
from fastlogreg._data.threads import thread_count

from .support import assert_same_model, fit, make_data

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

PRELUDE = """
import numpy as np
from fastlogreg import LogisticRegression
rng = np.random.default_rng(0)
X = rng.standard_normal((50_000, 20))
y = X[:, 0] + rng.logistic(size=len(X)) > 0
"""
SIGMOID = "import fastlogreg; print(fastlogreg.sigmoid(0.0))"


def start(code, folder, **environment):
    """Python in a new process, which finds the package in `folder`."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-c", code],
        cwd=folder,
        env=inherited | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def output(process):
    with process:
        try:
            text = process.communicate(timeout=200)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return text.strip()


def run(code):
    return output(start(PRELUDE + textwrap.dedent(code), Path(fastlogreg.__file__).parents[1]))


@pytest.fixture
def install(tmp_path):
    """A copy of the package that has no cache."""
    source, ignore = Path(fastlogreg.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "fastlogreg", ignore=ignore)


def test_fits_in_eight_threads_leave_the_blas_limits_alone():
    problems = [make_data(30_000, 20, 2 + seed % 3, seed) for seed in range(8)]
    with threadpool_limits(3, "blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(8) as pool:
            models = list(pool.map(lambda problem: fit(*problem), problems))
        assert threadpool_info() == before
    for model, problem in zip(models, problems, strict=True):
        assert_same_model(model, fit(*problem), 0)


def test_the_thread_count_obeys_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 3)] == [1, 1, 1, 3]


@posix_only
def test_fit_fork_fit():
    code = """
        import os
        from threadpoolctl import threadpool_info
        before, first = threadpool_info(), LogisticRegression(n_jobs=2).fit(X, y).coef_
        if os.fork() == 0:
            again = LogisticRegression(n_jobs=2).fit(X, y).coef_
            print((again == first).all(), threadpool_info() == before, flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(code) == "True True"


@posix_only
def test_ctrl_c_stops_the_fit_and_keeps_the_earlier_one():
    code = """
        import os, pickle, signal, threading
        from threadpoolctl import threadpool_info
        from fastlogreg._data.dense import DenseBlock
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = LogisticRegression(n_jobs=2).fit(X, y)
        before = pickle.dumps(model), threadpool_info()
        sweep, calls = DenseBlock.sweep, []

        def interrupt_the_second(*arguments):
            calls.append(1)
            if len(calls) == 2:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            return sweep(*arguments)

        DenseBlock.sweep = interrupt_the_second
        try:
            model.fit(X, np.arange(len(X)) % 2000)  # one pass has 48 parts
        except KeyboardInterrupt:
            for thread in threading.enumerate()[1:]:
                thread.join(0.5)
            print(len(calls) < 24, (pickle.dumps(model), threadpool_info()) == before)
    """
    assert run(code) == "True True"


def test_an_install_where_no_cache_can_be_written(install):
    blocker = install / "_kernels" / "__pycache__"
    blocker.touch()  # a file in the folder's place stops even root
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocker / "home"))
    code = PRELUDE + "print(LogisticRegression().fit(X[:99], y[:99]).converged_)"
    assert output(start(code, install.parent, **homeless)) == "True"
    assert not list(install.rglob("*.nbc"))


def test_eight_processes_on_a_cold_cache(install):
    code = PRELUDE + "print(LogisticRegression().fit(X[:99].astype('{}'), y[:99]).score(X, y))"
    first = [start(code.format("fd"[index % 2]), install.parent) for index in range(8)]
    (score,) = {output(process) for process in first}
    cached = {path: path.stat().st_mtime_ns for path in install.rglob("*.nbc")}
    assert cached
    assert {output(start(code.format(dtype), install.parent)) for dtype in "fd"} == {score}
    assert {path: path.stat().st_mtime_ns for path in install.rglob("*.nbc")} == cached


def test_the_cache_notices_a_change_in_a_callee(install):
    assert output(start(SIGMOID, install.parent)) == "0.5"
    callee = install / "_kernels" / "losses.py"
    callee.write_text(callee.read_text().replace("1 / (1 + odds)", "1 / (3 + odds)"))
    assert output(start(SIGMOID, install.parent)) == "0.25"
