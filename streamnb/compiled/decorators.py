"""The two ways to compile a function, and the disk cache that spares a process the wait.

Compiled code is kept under `NUMBA_CACHE_DIR`, or else in the user's cache folder. A cache that cannot be
written is still read.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parents[1]


@functools.cache
def _folder(source_folder: Path) -> Path:
    """A cache folder named for all the source that a kernel in `source_folder` may have compiled in.

    numba alone looks only at the kernel's own file, and would go on running a changed helper's old code.
    """
    digest = hashlib.sha256()
    called = ("compiled", "text", "model", "decisions") if source_folder == _PACKAGE else ("compiled", "text")
    above = [folder for folder in source_folder.parents if _PACKAGE in folder.parents]
    for folder in (source_folder, *above, *(_PACKAGE / name for name in called)):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_path("streamnb") / "kernels"
    return Path(root, f"{source_folder.name}-{digest.hexdigest()[:16]}")


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        return str(_folder(Path(self._py_file).parent))

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> _Locator:
        return cls(py_func, py_file)


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)

    def reduce(self, result: Any) -> Any:
        # Each helper's environment would import its module when loaded, and `array.max` brings SciPy along.
        # One that holds no Python object is never read.
        *parts, environments = super().reduce(result)
        return (*parts, tuple(environment for environment in environments if environment.consts))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, for half a second. A kernel needs only the runtime.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function over arrays. It releases the GIL and checks no bounds."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def undispatched[Function: Callable[..., Any]](function: Function, *example: Any) -> Function:
    """A kernel for arguments of exactly these types and layouts. It saves time by never checking them."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into the kernels that call it.

    It counts no references, so it must neither allocate an array nor return one. Python cannot call it.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))
