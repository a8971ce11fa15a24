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


def seed_torch(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also seed the GPUs that the run does not use."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


@contextmanager
def own_torch(threads: int, device: torch.device) -> Iterator[None]:
    """The caller's program gets its random state and its thread count back."""
    before, on_cpu = torch.get_num_threads(), device.type == "cpu"
    torch.set_num_threads(threads)
    try:
        devices, kind = ([], "cuda") if on_cpu else ([device], device.type)
        with torch.random.fork_rng(devices, device_type=kind), torch.enable_grad():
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
