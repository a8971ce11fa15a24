"""The decorators behind all compiled code."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("Uncompiled, the engine's small integers overflow. Unset NUMBA_DISABLE_JIT.")

# Compiled code never allocates, so it can do without reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _source_tag(home: Path) -> str:
    """Numba's cache notices neither an edit to a callee's file nor a change of bounds checks.

    A kernel may call into this package, and into its own folder, `home`.
    """
    package = Path(__file__).parent
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    for path in sorted({*package.rglob("*.py"), *home.glob("*.py")}):
        if path.parent.name not in ("envs", "render"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile a function that Python calls, and cache it on disk where that is possible."""
    name = function.__qualname__
    home, package = Path(inspect.getfile(function)).parent, Path(__file__).parent
    tag = _source_tag(package if home.is_relative_to(package) else home)
    function.__qualname__ = f"{name}_{tag}"  # names the cache file
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(nogil=nogil, **_OPTIONS)(function))
    finally:
        function.__qualname__ = name


def short_kernel(function: Function) -> Function:
    """Like `kernel`, for work too short to be worth releasing the interpreter's lock."""
    return kernel(function, nogil=False)


def compiled(function: Function) -> Function:
    """Mark a function that only kernels call. It needs no Python wrapper, so compiles faster."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `compiled`, for hot functions whose call would cost as much as their work."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
