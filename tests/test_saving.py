"""Saved files, pickles and the conversion to scikit-learn."""

import datetime
import decimal
import enum
import json
import pickle
import pickletools
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlogreg import LogisticRegression, load, save, to_sklearn
from fastlogreg._model.state import FORMAT

from .saved import CODES, FOLDER, FRAME, MODELS, NUMBERS, behaviour
from .support import fit


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        save(model, tmp_path / "model")
        return load(tmp_path / "model")

    return save_and_load


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_bit_for_bit(name, reloaded):
    model = MODELS[name]()
    assert (FOLDER / f"{name}-{FORMAT}.flr").exists(), "run python -m tests.saved"
    for other in (reloaded(model), pickle.loads(pickle.dumps(model))):
        assert behaviour(other) == behaviour(model)
        assert vars(other).keys() == vars(model).keys()
        np.testing.assert_equal(other.loss_curve_, model.loss_curve_)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*-*.[fp]*")), ids=lambda path: path.name)
def test_every_released_format_opens_whole(path):
    model = load(path) if path.suffix == ".flr" else pickle.loads(path.read_bytes())
    found, expected = behaviour(model), json.loads(path.with_suffix(".json").read_text())
    assert_allclose(found.pop("probabilities"), expected.pop("probabilities"), rtol=1e-13)
    assert found.pop("settings").items() >= expected.pop("settings").items()
    assert set(found.pop("attributes")) >= set(expected.pop("attributes"))
    assert found == expected


def test_a_pickle_from_before_the_formats_opens():
    model = pickle.loads((FOLDER / "unversioned.pickle").read_bytes())
    X, y = load_iris(return_X_y=True, as_frame=True)
    expected = fit(X, y, C=2.0, multi_class="ovr")
    assert model.get_params() == expected.get_params()
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-7)


def test_online_learning_goes_on_after_loading(reloaded):
    model = MODELS["online"]()
    other = reloaded(model)
    assert_array_equal(
        other.partial_fit(NUMBERS, CODES).coef_, model.partial_fit(NUMBERS, CODES).coef_
    )


@pytest.mark.parametrize(
    "classes",
    [
        np.array([1.0, 2.0], np.float32),
        np.array([2**63, 2**64 - 1], np.uint64),
        np.array([2**70, 2**71], object),
        np.array([b"\xff", b"b"]),
        np.array(["1", "<b>\0\ud800"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([decimal.Decimal("0.10"), decimal.Decimal("2")]),
        np.array([pd.Interval(0, 1), pd.Interval(1, 2)]),
        pd.date_range("2020", periods=2, tz="Europe/Oslo").to_numpy(object),
    ],
    ids=lambda classes: type(classes[0]).__name__,
)
def test_labels_keep_their_types(classes, reloaded):
    model = fit(NUMBERS, classes[CODES % 2], class_weight={classes.tolist()[0]: np.float32(2)})
    other = reloaded(model)
    assert repr(other.classes_) == repr(model.classes_)
    assert repr(other.class_weight) == repr(model.class_weight)


def test_odd_columns_levels_and_generators_are_restored(reloaded):
    X = pd.DataFrame({3: NUMBERS[:, 0], (1, "a"): pd.cut(NUMBERS[:, 1], 3), 2.5: FRAME["size"]})
    for generator in (np.random.default_rng(1), np.random.RandomState(1)):
        model = fit(X, CODES, random_state=generator)
        other = reloaded(model)
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))
        assert other.random_state.bytes(8) == generator.bytes(8)
    with pytest.raises(ValueError, match="column 0"):
        other.predict(X.iloc[:, ::-1])


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    save(model := MODELS["binary"](), path := tmp_path / "model")
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        save(LogisticRegression(), path)
    with pytest.raises(TypeError, match="joblib"):
        save(make_pipeline(model), path)
    labels = np.array(list(enum.StrEnum("Colour", "RED BLUE")), object)
    with pytest.raises(ValueError, match="cannot be saved without pickle"):
        save(fit(NUMBERS, labels[CODES % 2]), path)

    def full_disk(*_, **__):
        raise OSError("No space left")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_damage_is_refused_or_harmless(tmp_path):
    whole, path = (FOLDER / "categories-1.flr").read_bytes(), tmp_path / "model"
    expected = behaviour(load(FOLDER / "categories-1.flr"))
    flipped = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 13)
    ]
    errors = []
    for content in [b"", whole[:-1], whole[:500], pickle.dumps(1), *flipped]:
        path.write_bytes(content)
        try:
            assert behaviour(load(path)) == expected
        except ValueError as error:
            errors.append(str(error))
    assert len(errors) > len(flipped) / 2
    assert all("is damaged" in error for error in errors)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"fastlogreg_format", 1', '"fastlogreg_format", 99'),
        ('"format": 1', '"format": 99'),
        ('"LogisticRegression"', '"Other"'),
        ('"threshold"', '"novelty"'),
    ],
)
def test_a_newer_file_says_so(tmp_path, old, new):
    with (
        zipfile.ZipFile(FOLDER / "binary-1.flr") as source,
        zipfile.ZipFile(tmp_path / "m", "w") as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old.encode(), new.encode()))
    with pytest.raises(ValueError, match="newer fastlogreg"):
        load(tmp_path / "m")


def test_a_pickle_keeps_any_settings_and_names_nothing_private(tmp_path):
    model = MODELS["categories"]().set_params(C="not checked", class_weight=len)
    model.note = "mine"
    pickled = pickle.dumps(model)
    assert not any("fastlogreg._" in str(value) for _, value, _ in pickletools.genops(pickled))
    other = pickle.loads(pickled)
    assert (other.C, other.class_weight, other.note) == ("not checked", len, "mine")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(NUMBERS, CODES)
    joblib.dump(pipeline, tmp_path / "pipeline")
    loaded = joblib.load(tmp_path / "pipeline", mmap_mode="r")
    assert_array_equal(loaded.predict_proba(NUMBERS), pipeline.predict_proba(NUMBERS))


@pytest.mark.parametrize("name", ["binary", "softmax", "ovr", "multilabel"])
def test_scikit_learn_predicts_the_same(name):
    model = MODELS[name]().set_params(threshold=0.5)
    converted = to_sklearn(model)
    assert type(converted).__module__.startswith("sklearn.")
    assert_array_equal(converted.predict(NUMBERS), model.predict(NUMBERS))
    for method in ("predict_proba", "decision_function"):
        assert_allclose(
            getattr(converted, method)(NUMBERS), getattr(model, method)(NUMBERS), atol=1e-13
        )


@pytest.mark.parametrize(("name", "cause"), [("binary", "threshold"), ("categories", "category")])
def test_what_scikit_learn_cannot_reproduce_is_refused(name, cause):
    with pytest.raises(ValueError, match=cause):
        to_sklearn(MODELS[name]())
