"""What a fit asks of its rows, and rows that are all in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from .._data.memory import MemorySource
from .._data.source import Part, Source
from .._data.threads import Returned
from .._input.chunk import Chunk
from .census import Census

Prepare = Callable[[Chunk, int], Part]  # from a chunk and its number


class Dataset(ABC):
    census: Census
    whole: Chunk | None = None  # all rows, if they are in memory
    in_pieces = True  # whether the user gave it in pieces, however few its rows turned out to be

    @abstractmethod
    def source(self, prepare: Prepare, outputs: int, threads: int) -> Source: ...

    @abstractmethod
    def on_specimen(self, function: Callable[[Chunk], Returned]) -> Returned:
        """`function` of some typical rows, which have weight."""

    @abstractmethod
    def check_values(self) -> None:
        """See `Table.check_values`."""


class MemoryDataset(Dataset):
    whole: Chunk

    def __init__(self, whole: Chunk, census: Census, in_pieces: bool = False) -> None:
        self.whole, self.census, self.in_pieces = whole, census, in_pieces

    def source(self, prepare: Prepare, outputs: int, threads: int) -> Source:
        return MemorySource.of(prepare(self.whole, 0), outputs, threads)

    def on_specimen(self, function: Callable[[Chunk], Returned]) -> Returned:
        return function(self.whole)

    def check_values(self) -> None:
        self.whole.check_values()
