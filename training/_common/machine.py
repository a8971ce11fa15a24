"""What this machine has."""

import ctypes
import functools
import importlib.util
import os
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

_EXTRAS = {
    "train": "tyro pydantic rich torch sb3_contrib safetensors scipy matplotlib",
    "render": "pygame PIL",
    "web": "tyro rich flask waitress filelock",
    "bench": "pyspiel rlcard",
    "ray": "ray optuna",
}
# What torch's allocators for the CPU, on Unix and on Windows, and for a Mac's GPU say.
_NO_MEMORY = ("can't allocate memory", "not enough memory", "MPS backend out of memory")


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(extra: str, *modules: str) -> None:
    """Name the extra if any of these modules, or by default any of its own, is missing."""
    for module in modules or _EXTRAS[extra].split():
        if not is_installed(module):
            raise ValueError(
                f"This needs the '{extra}' extra ({module} is missing). "
                f'In the project\'s folder, run: pip install ".[{extra}]"'
            )


def _limit(variable: str) -> int:
    """OpenMP allows a list, whose first number is for the outer level."""
    text = os.environ.get(variable, "").partition(",")[0].strip()
    return int(text) if text.isdecimal() and int(text) else sys.maxsize


def cores(shared_by: int = 1) -> int:
    """How many this process may use, by its affinity, its container's quota and its scheduler."""
    import joblib

    allowed = min(joblib.cpu_count(), *map(_limit, ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS")))
    return max(min(allowed // shared_by, _limit("OMP_NUM_THREADS")), 1)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set torch's threads, if it is in use. Several can change its rounding, or hang a fork."""
    torch = sys.modules.get("torch")
    if torch is None or (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: BaseException) -> bool:
    torch = sys.modules.get("torch")
    if isinstance(error, MemoryError) or (torch and isinstance(error, torch.OutOfMemoryError)):
        return True
    return isinstance(error, RuntimeError) and any(each in str(error) for each in _NO_MEMORY)


def keep_freed_memory() -> None:
    """By default glibc returns large tensors' pages at once, and the next step faults them in.

    This changes the whole process for good, so only a command may call it.
    """
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        ctypes.CDLL(None).mallopt(top_pad, 2**26)  # or other threads' heaps are given back whole
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


@functools.cache
def _thread(process: int, number: int) -> ThreadPoolExecutor:
    """A part always gets the same one, whose caches are warm. A forked child has none of them."""
    return ThreadPoolExecutor(1, f"share-{number}", sys.modules["torch"].set_num_threads, (1,))


def on_threads(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """Do each part on a thread of its own, where torch uses no others. The first stays here."""
    others = [_thread(os.getpid(), n).submit(work, part) for n, part in enumerate(parts[1:])]
    try:
        first = work(parts[0])
    finally:
        wait(others)  # so that none goes on after an error
    return [first, *(other.result() for other in others)]


def has_bfloat16() -> bool:
    """Whether this processor multiplies bfloat16 faster than float32, and oneDNN may use that."""
    torch = sys.modules["torch"]
    is_native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL"
    is_allowed = any(each in limit.upper() for each in ("ALL", "DEFAULT", "BF16", "AMX", "AVX10"))
    return is_native and is_allowed and torch.backends.mkldnn.is_available()
