import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],  # the first example compiles
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")


@pytest.fixture
def small_reservoir(monkeypatch):
    """Makes a few thousand rows too many to hold, so that they are streamed."""
    monkeypatch.setattr("fastlogreg._datasets.reservoir.BYTES", 150_000)
