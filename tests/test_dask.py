"""Dask collections, on the local scheduler and on a cluster of worker processes."""

import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastlogreg import evaluate
from fastlogreg._data.cluster import Cluster

from .support import assert_optimal, fit, make_data, make_frame
from .test_streams import assert_same_fit

pytestmark = [
    pytest.mark.usefixtures("small_reservoir"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),  # the sockets of a killed worker
]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.fixture(params=["local", "cluster"])
def _scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")


@pytest.mark.usefixtures("_scheduler")
@pytest.mark.parametrize(
    ("classes", "settings"),
    [(2, {}), (3, {"C": np.inf}), (3, {"multi_class": "ovr", "class_weight": "balanced"})],
)
def test_arrays_in_any_chunks_give_the_in_memory_model(classes, settings):
    X, y = make_data(6000, 5, classes)
    X, y, weights = X[np.argsort(y)], np.sort(y), np.arange(6000) % 3
    lazy = da.from_array(X, ((2500, 0, 3499, 1), (2, 3)))
    model = fit(lazy, da.from_array(y, 1700), weights, **settings)
    assert_same_fit(model, fit(X, y, weights, **settings), X)
    for method in (model.predict, model.predict_proba, model.decision_function):
        result, expected = method(lazy), method(X)
        assert isinstance(result, da.Array)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert_allclose(result.compute(), expected, atol=1e-12)


@pytest.mark.usefixtures("_scheduler")
def test_frames_with_late_levels_and_text_labels():
    X, y = make_frame(5000)
    X.loc[4990:, "city"] = "Aarau"
    labels = X["city"].where(y < 0, np.array(["no", "yes"])[y])
    lazy, lazy_labels = dd.from_pandas(X, npartitions=3), dd.from_pandas(labels, npartitions=2)
    model = fit(lazy, lazy_labels)
    assert_same_fit(model, fit(X, labels), X)
    predicted, expected = model.predict(lazy), model.predict(X)
    report = evaluate(lazy_labels, model.predict_proba(lazy))
    assert report.accuracy == model.score(lazy, lazy_labels) == model.score(X, labels)
    model.coef_ *= -1  # must not reach the earlier prediction
    assert_array_equal(predicted.compute(), expected)
    with pytest.raises(ValueError, match="column 0 is 'member'"):
        model.predict(lazy[list(X)[::-1]])


@pytest.mark.usefixtures("_scheduler")
def test_sparse_chunks_and_unknown_lengths():
    X, y = make_data(5000)
    lazy = da.from_array(X, (2000, 5))
    assert_optimal(fit(lazy.map_blocks(sparse.csr_matrix), y), X, y)
    kept = X[:, 0] > -1
    assert_optimal(fit(lazy[lazy[:, 0] > -1], y[kept]), X[kept], y[kept])


@pytest.mark.usefixtures("_scheduler")
def test_bad_input_names_its_cause():
    X, y = make_data(3000)
    with pytest.raises(ValueError, match="y has 2999 rows, but X has 3000"):
        fit(da.from_array(X, 1000), y[1:])
    with pytest.raises(ValueError, match="need the data in memory"):
        fit(da.from_array(X, 1000), y, solver="sgd")
    X[2007, 3] = np.nan
    with pytest.raises(ValueError, match="partition 2: X contains NaN at row 7, column 3"):
        fit(da.from_array(X, 1000), y)
    frame, y = make_frame()
    shuffled = frame.assign(y=y)["y"].sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="same index in different orders"):
        fit(dd.from_pandas(frame, 1), dd.from_pandas(shuffled, 1, sort=False))


def made_on_the_workers(rows):
    rng = da.random.default_rng(0)
    X = rng.standard_normal((rows, 20), chunks=(rows // 6, 20))
    return X, X[:, 0] + rng.logistic(size=rows, chunks=rows // 6) > 0


def test_only_coefficients_and_sums_travel(client, monkeypatch):
    monkeypatch.setattr("fastlogreg._data.cost.ROUND_TRIP", 1e4)  # so that a sample pays
    X, y = client.persist(made_on_the_workers(120_000))
    labels, run, received = y.compute().astype(int), Cluster.run, []
    X.sum().compute()

    def moved(dask_worker):
        return dask_worker.transfer_outgoing_bytes_total

    def noted(*arguments):
        received.append(len(pickle.dumps(result := run(*arguments))))
        return result

    monkeypatch.setattr(Cluster, "run", noted)
    before = sum(client.run(moved).values())
    model = fit(X, y)
    assert sum(client.run(moved).values()) - before < X.nbytes / 30
    assert max(received) < 10_000
    assert_optimal(model, X.compute(), labels)


def test_a_worker_that_is_killed_in_mid_fit_changes_nothing(client, monkeypatch):
    X, y = made_on_the_workers(60_000)
    expected, submit, calls = fit(X, y), Cluster.submit, []

    def submit_and_kill(cluster, task):
        calls.append(futures := submit(cluster, task))
        if len(calls) == 5:
            holder = client.who_has(cluster.pieces[0][:1]).popitem()[1][0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        return futures

    monkeypatch.setattr(Cluster, "submit", submit_and_kill)
    model = fit(X, y)
    assert len(calls) > 6
    assert_allclose(model.coef_, expected.coef_, atol=1e-10)


@pytest.mark.usefixtures("_scheduler")
def test_rows_stay_matched_after_a_merge_or_a_sort(tmp_path):
    X, y = make_data(2000, 1, signal=3)
    table = pd.DataFrame({"x": X[:, 0], "key": np.arange(2000) % 50, "y": y, "unused": 1.0})
    keys = dd.from_pandas(pd.DataFrame({"key": range(50), "z": 1.0}), npartitions=3)
    dd.from_pandas(table, npartitions=4).to_parquet(tmp_path)
    read, expected = dd.read_parquet(tmp_path), fit(table[["x"]], y)
    assert_same_fit(fit(read[["x"]], read["y"]), expected, table[["x"]])
    merged = read.merge(keys, on="key")
    for frame in (merged, read.sort_values("key")):
        report = evaluate(frame["y"], expected.predict_proba(frame[["x"]]))
        assert report.accuracy == expected.score(frame[["x"]], frame["y"])
        assert report.accuracy == expected.score(table[["x"]], y)
    try:
        assert_same_fit(fit(merged[["x"]], merged["y"]), expected, table[["x"]])
    except ValueError as error:  # the local shuffle need not repeat its order
        message = str(error)
    else:
        return
    assert "persist a Dask dataframe" in message
