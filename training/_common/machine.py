"""What this machine has."""

import ctypes
import importlib.util
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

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


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
