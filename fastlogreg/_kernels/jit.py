"""The one place that sets Numba's compilation and caching options."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counting (`_nrt`): array views become free.
# Not `fastmath=True`, which would assume NaN away and reorder the rounding tricks in `exp`.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_SOURCE_HASH = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _EntryPerSignature:
    """Cache files named by signature, processor and the source of all kernels.

    Numba's own index is shared by all signatures, which concurrent processes can corrupt, and
    it does not notice a change in a callee's file.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name, self._file_type = folder, name, caching.IndexDataCacheFile

    def _entry(self, key: tuple[Any, ...]) -> Any:
        identity = repr((key, _SOURCE_HASH, numba.__version__, numba.config.BOUNDSCHECK))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:20]
        return self._file_type(self._folder, f"{self._name}.{digest}", _SOURCE_HASH)

    def load(self, key: tuple[Any, ...]) -> Any:
        return self._entry(key).load(key)

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only a later compilation
            self._entry(key).save(key, data)


def _compile(function: Function, fastmath: set[str]) -> Function:
    dispatcher: Any = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    # With no writable folder, or a Numba whose private names have changed, there is no cache.
    with contextlib.suppress(RuntimeError, AttributeError):
        cache: Any = caching.FunctionCache(function)
        cache._cache_file = _EntryPerSignature(cache.cache_path, cache._impl.filename_base)
        dispatcher._cache = cache
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: without the GIL, and cached on disk if possible."""
    return _compile(function, {"contract"})


def summing_kernel(function: Function) -> Function:
    """A kernel of plain loops, whose sums LLVM may reorder in order to vectorise them."""
    return _compile(function, {"contract", "reassoc", "nsz", "arcp"})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def by_type(implementations: dict[type, Any]) -> Callable[..., Any]:
    """A helper chosen at compile time by the NamedTuple class of its first argument."""

    def dispatch(*arguments: Any) -> Any:
        raise TypeError("only kernels can call this")

    def choose(*arguments: Any) -> Any:
        return implementations[arguments[0].instance_class]

    overload(dispatch, jit_options=_OPTIONS, strict=False)(choose)
    return dispatch
