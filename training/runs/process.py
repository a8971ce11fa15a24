"""What a run needs of the process that it is in."""

import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from training._common.machine import cores, torch_threads
from training._common.messages import say


@contextmanager
def sharing_the_cores(threads: int) -> Iterator[None]:
    """Give torch so many threads, which sleep when they wait for each other.

    By default they spin, and a run beside one busy program is then 40 times slower. GNU OpenMP
    stops spinning once it has more threads than cores, so a spare team stands idle. Its
    environment variables would do too, but only if they were set before torch was imported.
    """

    def start_a_team() -> None:
        with torch_threads(cores()):
            torch.ones(2**20, device="cpu").sum()

    with ThreadPoolExecutor(1, "idle") as spare:
        if threads > 1:
            spare.submit(start_a_team).result()
        with torch_threads(threads):
            yield


@contextmanager
def stopping_gently() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event. The second does not wait."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        say("\nSaving the run after this update. Press Ctrl-C again to stop at once.")

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = [signal.signal(number, handle) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler or signal.SIG_DFL)
