"""Batches, Parquet files and memory-mapped arrays."""

import sqlite3
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import Batches, LogisticRegression, Parquet, evaluate
from fastlogreg._datasets.reservoir import Reservoir

from . import reference
from .support import assert_optimal, fit, make_data, make_frame

pytestmark = pytest.mark.usefixtures("small_reservoir")


class Reader:
    """Slices of arrays, which counts its reads."""

    def __init__(self, *arrays, size=1000):
        self.arrays, self.size, self.reads = arrays, size, 0

    def __call__(self):
        self.reads += 1
        for start in range(0, self.arrays[0].shape[0], self.size):
            yield tuple(array[start : start + self.size] for array in self.arrays)


def assert_same_fit(model, other, X):
    assert model.converged_
    assert model.classes_.tolist() == other.classes_.tolist()
    assert model.classes_.dtype.kind == other.classes_.dtype.kind
    assert model.coef_names_.tolist() == other.coef_names_.tolist()
    assert_allclose(model.predict_proba(X), other.predict_proba(X), atol=1e-4)
    if not isinstance(model.loss_curve_, list):
        assert model.loss_curve_[-1] == pytest.approx(other.loss_curve_[-1], rel=1e-8)


@pytest.mark.parametrize("rows", [300, 8000])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"solver": "newton"},
        {"solver": "lbfgs", "fit_intercept": False},
        {"C": np.inf},
        {"class_weight": "balanced"},
        {"multi_class": "ovr", "class_weight": {0: 3.0}},
        {"multi_class": "ovr", "class_weight": "balanced"},
    ],
    ids=str,
)
def test_rows_sorted_by_class_give_the_in_memory_model(rows, classes, settings):
    X, y = make_data(rows, 5, classes)
    order, weights = np.argsort(-y), np.random.default_rng(0).exponential(size=rows)
    X, y, weights[:60] = X[order] * [1, 10, 100, 1, 1], y[order], 0
    model = fit(Batches(Reader(X, y, weights, size=rows // 7)), None, **settings)
    assert_same_fit(model, fit(X, y, weights, **settings), X)


def test_a_large_stream_needs_few_reads_and_flat_memory(monkeypatch):
    monkeypatch.setattr("fastlogreg._datasets.reservoir.BYTES", 3_000_000)
    peaks = []
    for rows in (100_000, 100_000, 800_000):  # the first compiles
        X, y = make_data(rows, 10)
        tracemalloc.start()
        model = fit(Batches(reader := Reader(X, y, size=5000)), None)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert reader.reads <= 6
    assert_optimal(model, X, y)
    assert peaks[2] < 1.2 * peaks[1]


def test_sparse_soft_and_multilabel_batches_and_gradient_descent():
    X, y = make_data(6000, 6, 3)
    soft = reference.softmax(X[:, :3])
    soft[:1000] = np.eye(3)[y[:1000]]
    labels = (X[:, :3] + np.random.default_rng(1).logistic(size=(6000, 3)) > 0).astype(int)
    for held, targets, settings in [
        (sparse.csr_array(X * (X > 0)), y, {}),
        (X, soft, {"class_weight": {1: 2.0}}),
        (X, labels, {"multi_class": "ovr"}),
        (X, sparse.csr_array(labels), {"multi_class": "ovr", "class_weight": "balanced"}),
    ]:
        model = fit(Batches(Reader(held, targets)), None, **settings)
        assert_same_fit(model, fit(held, targets, **settings), X)
    assert_optimal(fit(Batches(Reader(X, y, size=3000)), None, solver="gd"), X, y)


@pytest.mark.parametrize("rows", [300, 8000])
def test_mini_batches_are_refused_at_any_size(rows):
    with pytest.raises(ValueError, match=r"need the data in memory.*partial_fit"):
        fit(Batches(Reader(*make_data(rows))), None, solver="sgd")


def test_a_rare_column_and_separation_are_seen_beyond_the_sample():
    X, y = make_data(20_000, 3)
    X[:, 2], X[-3:, 2], y[-3:] = 0, 1, [1, 1, 0]
    assert_optimal(fit(Batches(Reader(X, y, size=5000)), None, C=1e4), X, y)
    y[-1] = 1
    with pytest.warns(ConvergenceWarning, match="separated"):
        assert not fit(Batches(Reader(X, y, size=5000)), None, C=np.inf).converged_


@pytest.mark.parametrize("rows", [300, 8000])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_csv_chunks_with_late_classes_and_levels(tmp_path, rows, C):
    X, y = make_frame(rows)
    X = X.astype({"size": str}).assign(label=np.array(["no", "yes"])[y])
    X.loc[: rows // 6, "city"] = None  # so that the first chunk has it as numbers
    X.loc[rows - 20 :, "city"] = "Aarau"
    if C == 1:
        X.loc[rows - 1, "label"] = "maybe"
    X.to_csv(tmp_path / "data.csv", index=False)

    def read():
        yield X.iloc[:0, :-1], X["label"][:0]
        with pd.read_csv(tmp_path / "data.csv", chunksize=rows // 6) as chunks:
            yield from ((chunk.drop(columns="label"), chunk["label"]) for chunk in chunks)

    features = X.drop(columns="label")
    model = fit(Batches(read), None, C=C)
    assert_same_fit(model, fit(features, X["label"], C=C), features)
    assert_allclose(model.predict_proba(Batches(read)), model.predict_proba(features), atol=1e-12)


def test_a_cursor_is_read_on_the_thread_that_owns_it():
    X, y = make_data(8000, 2)
    database = sqlite3.connect(":memory:")
    database.execute("create table data (a, b, y)")
    database.executemany("insert into data values (?, ?, ?)", np.column_stack([X, y]).tolist())

    def read():
        cursor = database.execute("select * from data")
        while rows := cursor.fetchmany(1500):
            yield [row[:2] for row in rows], [row[2] for row in rows]

    assert_optimal(fit(Batches(read), None), X, y)
    database.close()


def test_reading_overlaps_computing_and_a_reader_may_reuse_its_buffers(monkeypatch):
    X, y = make_data(8000)
    asked_for_more, add = threading.Event(), Reservoir.add

    def add_later(*arguments):
        assert asked_for_more.wait(60)
        add(*arguments)

    def read():
        buffers = np.empty((1000, 5)), np.empty(1000, int), np.ones(1000)
        for buffers[0][:], buffers[1][:] in Reader(X, y)():
            yield buffers
            asked_for_more.set()

    monkeypatch.setattr(Reservoir, "add", add_later)
    assert_optimal(fit(Batches(read), None), X, y)


@pytest.mark.parametrize("rows", [300, 8000])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: [b[0], (b[1][0] + 1e-9, b[1][1]), b[2]], "batch 1 differs"),
        (lambda b: [b[0], (b[1][0], b[1][1][::-1]), b[2]], "batch 1 differs"),
        (lambda b: [b[0], (b[1][0], b[1][1] + 5), b[2]], "batch 1 differs"),
        (lambda b: [b[0], (b[1][0][:, :2], b[1][1]), b[2]], "batch 1 differs"),
        (lambda b: b[:2], "batch 2 is missing"),
        (lambda b: [*b, b[0]], "batch 3 is new"),
        (lambda b: [], "new iterator each time"),
    ],
)
def test_other_data_on_a_later_read_is_an_error_and_changes_nothing(rows, change, message):
    X, y = make_data(rows)
    first = list(Reader(X, y, size=rows // 3 + 1)())
    reads, model = iter([first]), fit(X, y)
    before = model.coef_.copy()
    with pytest.raises(ValueError, match=message):
        model.fit(Batches(lambda: next(reads, None) or change(first)))
    assert_array_equal(model.coef_, before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.drop(columns="age"), y), r"batch 1: .*\['age'\] missing"),
        (lambda X, y: (X.iloc[:, ::-1], y), "batch 1: .*another order"),
        (lambda X, y: (X.astype({"age": str}), y), "'age' has numbers in batch 0, but categ"),
        (lambda X, y: (X.assign(age=np.nan), y), "'age'.*only missing values .* batch 1"),
        (lambda X, y: (X.assign(age=np.inf), y), r"batch 1: .*infinity at row 0, column 0"),
        (lambda X, y: (X, y[1:]), "batch 1: .*inconsistent"),
        (lambda X, y: (X, y.astype(str)), "batch 1: .*cannot be sorted"),
        (lambda X, y: (X, np.eye(2)[y]), "batch 1: y has 2 columns"),
        (lambda X, y: (X, y, -y), "batch 1: sample_weight must"),
        (lambda X, y: X, "batch 1: There are no labels"),
    ],
)
def test_a_bad_batch_is_named_in_the_first_read(spoil, message):
    X, y = make_frame()
    reads = iter([[(X, y), spoil(X, y)]])
    with pytest.raises(ValueError, match=message):
        fit(Batches(lambda: next(reads)), None)


def test_an_iterator_is_no_callable():
    with pytest.raises(TypeError, match="callable"):
        Batches(iter([]))


@pytest.fixture
def folder(tmp_path):
    """Files sorted by class, with a stored index, a weight, an empty file and Spark's marker."""
    X, y = make_frame(9000, classes=3)
    X["age"] = (X["age"] // 20).astype("category")
    table = X.assign(label=pd.Categorical(np.array(["c", "b", "a"])[y]), w=1.0 + y)
    table = table.sort_values("label")
    for number, rows in enumerate([slice(0), slice(4000), slice(4000, None)]):
        table.iloc[rows].to_parquet(tmp_path / f"part-{number}.parquet", row_group_size=1500)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "_temporary").mkdir()
    table.to_parquet(tmp_path / "_temporary" / "part-9.parquet")
    (tmp_path / ".part-0.parquet.crc").write_bytes(b"x")
    return tmp_path, table


@pytest.mark.parametrize("pattern", ["", "*", "**/part-*.parquet"])
def test_parquet_gives_the_in_memory_model_and_report(folder, pattern):
    path, table = folder
    source, X = Parquet(path / pattern, target="label", weight="w"), table.iloc[:, :5]
    model = LogisticRegression().fit(source)
    assert_same_fit(model, fit(X, table["label"], table["w"]), X)
    assert_array_equal(model.predict(source), model.predict(X))
    assert model.score(source) == model.score(X, table["label"], table["w"])
    expected = evaluate(table["label"], model.predict_proba(X), sample_weight=table["w"])
    assert repr(evaluate(source, model.predict_proba(source))) == repr(expected)


def test_chosen_columns_one_file_and_folders_that_hold_the_label(folder, tmp_path_factory):
    path, table = folder
    columns, rows = ["member", "city"], table.iloc[4000:]
    model = LogisticRegression().fit(Parquet(path / "part-2.parquet", "label", columns))
    assert_same_fit(model, fit(rows[columns], rows["label"]), rows[columns])
    assert len(model.predict(Parquet(path))) == len(table)
    split = tmp_path_factory.mktemp("split")
    table[["income", "label", "member"]].astype({"member": int}).to_parquet(
        split, partition_cols=["label"]
    )
    X = table[["income", "member"]]
    assert_same_fit(fit(Parquet(split, "label"), None), fit(X, table["label"]), X)


def test_the_levels_of_a_polars_categorical_are_sorted_in_its_file_too(tmp_path):
    table = pl.DataFrame({"c": pl.Series(list("cbacab"), dtype=pl.Categorical), "y": [0, 1] * 3})
    table.write_parquet(tmp_path / "x")
    assert fit(Parquet(tmp_path / "x", "y"), None).coef_names_.tolist() == ["c=a", "c=b", "c=c"]


def test_bad_parquet_is_named(folder):
    path, table = folder
    with pytest.raises(ValueError, match=r"part-0.parquet: The columns \['y'\] are missing"):
        fit(Parquet(path, "y"), None)
    with pytest.raises(ValueError, match="cannot be among the columns"):
        fit(Parquet(path, "label", ["label", "income"]), None)
    with pytest.raises(ValueError, match="no labels"):
        fit(Parquet(path), None)
    with pytest.raises(FileNotFoundError, match="no Parquet files"):
        fit(Parquet(path / "other", "label"), None)
    table.assign(extra=1).to_parquet(last := path / "part-3.parquet")
    with pytest.raises(ValueError, match=r"part-3.parquet: The columns \['extra'\] are not in"):
        fit(Parquet(path, "label"), None)
    table.assign(income=table["income"].where(np.arange(9000) != 17)).to_parquet(last)
    with pytest.raises(ValueError, match=r"part-3.parquet: X contains NaN at row 17.*'income'"):
        fit(Parquet(path, "label"), None)
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"part-3.parquet cannot be read.*truncated"):
        fit(Parquet(path, "label"), None)


def test_integers_beyond_float64_and_several_targets(tmp_path):
    X, y = make_data(500, 2)
    times = (X[:, 0] * 1e15).astype(np.int64) + 1_700_000_000 * 10**9
    labels = np.column_stack([y, X[:, 1] + X[::-1, 0] > 0])
    parquet.write_table(pa.table({"t": times, "a": y, "b": labels[:, 1]}), tmp_path / "x")
    model = fit(Parquet(tmp_path / "x", ["a", "b"]), None, multi_class="ovr")
    assert_allclose(model.coef_, fit(times[:, None], labels, multi_class="ovr").coef_, rtol=1e-6)


def test_one_warning_counts_unseen_levels_over_all_batches():
    X, y = make_frame()
    source = Batches(Reader(X.assign(city="Lima"), size=100))
    with pytest.warns(UserWarning, match=r"'Lima' in column 'city' \(600 rows\)") as told:
        fit(X, y).predict(source)
    assert [warning.filename for warning in told] == [__file__]


@pytest.mark.parametrize("dtype", ["<f8", "<f2", ">f4"])
def test_a_memory_mapped_array_is_never_held_whole(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr("fastlogreg._datasets.opening.BATCH_BYTES", 200_000)
    X, y = make_data(20_000, 100)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    fit(mapped, y)
    tracemalloc.start()
    model = fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5
    assert_optimal(model, mapped, y)
    assert_array_equal(model.predict(mapped), model.predict(np.array(mapped)))
