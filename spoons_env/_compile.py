"""The decorators behind all compiled code."""

import functools
import hashlib
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, event, types
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("Uncompiled, the engine's small integers overflow. Unset NUMBA_DISABLE_JIT.")

# Compiled code never allocates, so it can do without reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# No kernel depends on these folders and modules, so an edit to them keeps the cache.
_UNCOMPILED = ("envs", "language", "render", "text", "tasks", "__main__", "files", "population")

# The kernels whose compilation is announced, with its seconds on a server's core.
_SLOW = {
    "spoons_env.engine.entry.apply": ("the rules of Spoons", 5),
    "spoons_env.envs.parallel._step_all": ("the rules of Spoons", 5),
    "spoons_env.batch.step.cpu.step_rows": ("the batched Spoons engine and its bots", 15),
    "spoons_env.batch.gpu.cuda._step": ("the Spoons engine and its bots for a GPU", 20),
    "spoons_env.features.api._fill": ("the hand-made features", 10),
    "spoons_env.features.notes._fill": ("the features with a memory", 15),
    "spoons_env.bots.network.forward.forward": ("the shipped networks", 5),
    "spoons_env.batch.policies.policy_kernels.ask_search": ("the bot search", 10),
}


@functools.cache
def _source_tag() -> str:
    """Hash the source and the bounds checks, because Numba's cache misses a change to either."""
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        if path.parent.name not in _UNCOMPILED and path.stem not in _UNCOMPILED:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _Cache(FunctionCache):
    """A cache only saves time, so no fault in it may stop a program."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle raises any kind
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with self.keeping():
            super().save_overload(sig, data)

    @contextmanager
    def keeping(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warnings.warn(
                f"Could not keep compiled code in {self.cache_path} ({error}), so each start "
                "compiles it again. Make room there, or set NUMBA_CACHE_DIR to another folder.",
                stacklevel=1,
            )


def _announce(function: Callable[..., Any]) -> None:
    """Say why a first start is slow."""
    if sys.stderr and (slow := _SLOW.get(f"{function.__module__}.{function.__name__}")):
        what, seconds = slow
        with suppress(OSError, ValueError):  # it may be closed
            print(
                f"Compiling {what}, for this first use only: about {seconds} seconds.",
                file=sys.stderr,
                flush=True,
            )


class _Announcer(event.Listener):
    """Numba calls it only when its cache has failed to help."""

    def on_start(self, started: Any) -> None:
        _announce(started.data["dispatcher"].py_func)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _cache_of(function: Callable[..., Any], suffix: str = "") -> _Cache | None:
    name = function.__qualname__
    function.__qualname__ = f"{name}{suffix}_{_source_tag()}"  # names the cache file
    try:
        return _Cache(function)
    except RuntimeError:  # no writable cache folder
        return None
    finally:
        function.__qualname__ = name


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile a function that Python calls, and cache it on disk where that is possible."""
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    dispatcher._cache = _cache_of(function) or dispatcher._cache
    return cast(Function, dispatcher)


def cached_text(function: Callable[..., Any], kind: str, make: Callable[[], str]) -> str:
    """Return `make()`, such as a function's PTX, and cache it on disk beside the kernels."""
    cache = _cache_of(function, f"_{kind}")
    with suppress(Exception):  # it is missing or damaged, which zlib's checksum shows
        return zlib.decompress(cache._cache_file.load(kind)).decode()  # type: ignore[union-attr]
    _announce(function)
    text = make()
    if cache:
        with cache.keeping():
            cache._impl.locator.ensure_cache_path()
            cache.flush()
            cache._cache_file.save(kind, zlib.compress(text.encode()))
    return text


def short_kernel(function: Function) -> Function:
    """Like `kernel`, for work too short to be worth releasing the interpreter's lock."""
    return kernel(function, nogil=False)


class _Part(codegen.JITCodeLibrary):
    """Code to link into kernels. Numba would optimise and assemble it alone too, to no use."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def lower(function: Callable[..., Any], args: tuple[Any, ...], inline: bool) -> Any:
    """Compile a function and its callees for these argument types, as far as LLVM's IR."""
    typing, target = cpu_target.typing_context, cpu_target.target_context
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS | {"nopython": True})
    flags.no_compile, flags.no_cpython_wrapper, flags.forceinline = True, True, inline
    part = _Part(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, args, None, flags, {}, part)


def _callee(function: Function, inline: bool) -> Function:
    """Like Numba's `register_jitable`, under which compiling takes half as long again."""

    @functools.cache
    def signature(args: tuple[Any, ...]) -> Any:
        made = lower(function, args, inline)
        cpu_target.target_context.insert_user_function(
            (function, args), made.fndesc, [made.library]
        )
        return made.signature

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: tuple[Any, ...], kws: object) -> Any:
            return signature(tuple(map(types.unliteral, args)))

        def get_impl_key(self, sig: Any) -> Any:
            return function, sig.args

    infer_global(function, types.Function(Template))
    return function


def compiled(function: Function) -> Function:
    """Mark a function that only kernels call, with no keywords."""
    return _callee(function, inline=False)


def inlined(function: Function) -> Function:
    """Like `compiled`, for hot functions whose call would cost as much as their work."""
    return _callee(function, inline=True)
