"""What a new process waits for, for asv."""

import subprocess
import sys
import tempfile

_SETUP = """
import os
os.environ["NUMBA_CACHE_DIR"] = {cache!r}
from sklearn.datasets import load_{data}
from fastlogreg import LogisticRegression
X, y = load_{data}(return_X_y=True)
"""
_FIT = "LogisticRegression().fit(X, y)"


def timeraw_import() -> str:
    return "import fastlogreg"


class FirstFit:
    params = (("breast_cancer", "digits"), ("compiling", "cached"))
    param_names = ("data", "kernels")
    number, repeat, rounds = 1, 1, 3  # a second fit would find the cache filled

    def setup(self, data: str, kernels: str) -> None:
        self.cache = tempfile.TemporaryDirectory()
        self.code = _SETUP.format(cache=self.cache.name, data=data)
        if kernels == "cached":
            subprocess.run([sys.executable, "-c", self.code + _FIT], check=True)

    def teardown(self, *_: object) -> None:
        self.cache.cleanup()

    def timeraw_first_fit(self, *_: object) -> tuple[str, str]:
        return _FIT, self.code
