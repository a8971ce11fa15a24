"""What a run needs of the process that it is in."""

import ctypes
import platform
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from training._cli.messages import say


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception:  # each missing backend raises another kind
        raise ValueError(f"The device {name!r} cannot be used here. Try --device cpu.") from None
    return device


def keep_freed_memory() -> None:
    """By default glibc returns large tensors' pages at once, and the next step faults them in."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


@contextmanager
def own_torch(threads: int) -> Iterator[None]:
    """The caller's program gets its random state and its thread count back."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def stopping_gently(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the run where it can be saved. The second does not wait."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        say("\nSaving the run. Press Ctrl-C again to stop at once.")

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = [signal.signal(number, handle) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler or signal.SIG_DFL)
