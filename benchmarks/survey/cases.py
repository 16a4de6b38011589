"""Random problems, and the ways in which users hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from fastlogreg import Parquet

HOLDERS = ("C64", "F64", "C32", "F32", "csr", "pandas", "polars", "memmap", "parquet", "dask")
HOLDERS += ("categories",)
_ROW_ENTRIES = 20  # of sparse data
_CATEGORY_COLUMNS = 8


class Held(NamedTuple):
    X: Any
    y: Any  # None for a source
    for_peer: Any  # gives (X, y) as a peer must get them, and is timed with it


@dataclass
class Case:
    seed: int
    holder: str
    rows: int
    columns: int
    classes: int
    C: float
    rare: bool
    heavy: bool

    @classmethod
    def draw(cls, seed: int, least: float, most: float, most_coefficients: float) -> "Case":
        """Sizes are uniform in their logarithms, among those whose pass is in that range."""
        rng, holder = np.random.default_rng(seed), HOLDERS[seed % len(HOLDERS)]
        while True:
            rows = int(10 ** rng.uniform(2, 7))
            few = holder in ("csr", "categories")  # entries in a row
            columns = int(10 ** (rng.uniform(2, 6) if few else rng.uniform(0.3, 4.3)))
            if holder == "categories":
                columns = (columns // 10 // _CATEGORY_COLUMNS + 1) * _CATEGORY_COLUMNS
            classes = 2 if rng.random() < 0.5 else int(10 ** rng.uniform(0.5, 3))
            entries = rows * (3 * _ROW_ENTRIES if few else columns + 10)
            work = max(entries * (1 + classes / 10), 20 * columns * classes)
            framed = holder in ("pandas", "polars", "parquet")
            fits = columns * classes <= most_coefficients and not (framed and columns > 2000)
            if least <= work <= most and rows >= 5 * classes and fits:
                C, (rare, heavy) = 10 ** rng.uniform(-4, 4), rng.random(2) < 0.3
                return cls(seed, holder, rows, columns, classes, C, bool(rare), bool(heavy))

    def __str__(self) -> str:
        notes = " rare" * self.rare + " heavy" * self.heavy
        shape = f"{self.rows} x {self.columns}, {self.classes} classes"
        return f"seed {self.seed}, {self.holder}, {shape}, C={self.C:.0e}{notes}"

    def data(self) -> tuple[Any, Any]:
        rng, rows, columns = np.random.default_rng([self.seed, 1]), self.rows, self.columns
        if self.holder == "csr":
            words = (columns ** rng.random(rows * _ROW_ENTRIES)).astype(np.int32) - 1
            places = np.repeat(np.arange(rows, dtype=np.int32), _ROW_ENTRIES), words
            values = rng.lognormal(-1.5, 1.5 if self.heavy else 0.3, len(words))
            X = sparse.csr_array((values, places), (rows, columns))
        elif self.holder == "categories":
            levels = columns // _CATEGORY_COLUMNS
            ranks = (rng.random((rows, 1)) + 2 * rng.random((rows, _CATEGORY_COLUMNS))) / 3
            codes = ((levels + 1) ** ranks).astype(int) - 1
            X = self._encoder().fit_transform(codes)
        else:
            X = rng.standard_normal((rows, 5)) @ rng.standard_normal((5, columns)) / 2
            X += rng.standard_normal((rows, columns))
            X = np.sinh(X) if self.heavy else X
            X = X.astype(np.float32) if self.holder.endswith("32") else X
        scores = X @ rng.standard_normal((columns, self.classes))
        scores *= 1.5 / np.median(np.abs(scores))
        scores += np.linspace(0, -6, self.classes) * self.rare
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        y[: 5 * self.classes] = np.arange(5 * self.classes) % self.classes
        return X, y

    def _encoder(self) -> Any:
        levels = np.arange(self.columns // _CATEGORY_COLUMNS)
        return OneHotEncoder(categories=[levels] * _CATEGORY_COLUMNS)

    def hold(self, X: Any, y: Any, folder: Path) -> Held:
        import pandas

        if self.holder == "categories":
            dtype = pandas.CategoricalDtype(range(levels := self.columns // _CATEGORY_COLUMNS))
            X = pandas.DataFrame(X.indices.reshape(self.rows, -1) % levels).astype(dtype)
            return Held(X, y, lambda: (self._encoder().fit_transform(X), y))
        if self.holder in ("pandas", "polars", "parquet"):
            X = pandas.DataFrame(X).add_prefix("x")
        if self.holder == "parquet":
            X.assign(y=y).to_parquet(path := folder / "data.parquet")

            def read() -> tuple[Any, Any]:
                return (table := pandas.read_parquet(path)), table.pop("y")

            return Held(Parquet(path, "y"), None, read)
        if self.holder == "dask":
            import dask.array

            lazy = dask.array.from_array(X, (self.rows // 4 + 1, self.columns))
            return Held(lazy, y, lambda: (lazy.compute(), y))
        if self.holder == "polars":
            import polars

            X = polars.from_pandas(X)
        elif self.holder == "memmap":
            np.save(path := folder / f"{self.seed}.npy", X)
            X = np.load(path, mmap_mode="r")
        elif self.holder.startswith("F"):
            X = np.asfortranarray(X)
        return Held(X, y, lambda: (X, y))
