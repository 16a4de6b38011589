"""The quick local loop: `pytest benchmarks`. asv imports this too, so it does not import pytest."""

from itertools import product

from .kernels import CLASSES, KERNELS, prepared


def pytest_generate_tests(metafunc):
    metafunc.parametrize(("kernel", "classes"), list(product(KERNELS, CLASSES)))


def test_kernel(benchmark, kernel, classes):
    assert benchmark(prepared(kernel, classes, "large")).size
