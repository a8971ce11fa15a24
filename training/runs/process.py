"""What a run needs of the process that it is in."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import torch

from training._common.machine import torch_threads
from training._common.messages import say

_WARNINGS = ("SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGHUP")  # of SLURM, LSF, SGE and a lost terminal


@contextmanager
def sharing_the_cores(threads: int) -> Iterator[None]:
    """Give torch so many threads, which sleep when they wait for each other.

    By default they spin, and a run beside one busy program is then 40 times slower. GNU OpenMP
    stops spinning once it has more threads than cores, so a spare team stands idle. Its
    environment variables would do too, but only if they were set before torch was imported.
    """

    def start_a_team() -> None:
        with torch_threads(os.cpu_count() or 1):
            torch.ones(2**20, device="cpu").sum()

    with ThreadPoolExecutor(1, "idle") as spare:
        if threads > 1:
            spare.submit(start_a_team).result()
        with torch_threads(threads):
            yield


@contextmanager
def stopping_gently() -> Iterator[threading.Event]:
    """Ctrl-C, or a scheduler's signal, only sets the event. A second Ctrl-C does not wait.

    A scheduler's signal may come twice, because a launcher such as `torchrun` passes on its own.
    """
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if stop.is_set() and number == signal.SIGINT and "TORCHELASTIC_RUN_ID" not in os.environ:
            raise KeyboardInterrupt
        if not stop.is_set():
            stop.set()
            with suppress(OSError):  # after SIGHUP there is no terminal
                say("\nSaving the run after this update. Press Ctrl-C again to stop at once.")

    numbers = []
    if threading.current_thread() is threading.main_thread():
        warnings = [getattr(signal, name) for name in _WARNINGS if hasattr(signal, name)]
        # One that the program handles or ignores, as under submitit or nohup, is left to it.
        numbers = [each for each in warnings if signal.getsignal(each) == signal.SIG_DFL]
        numbers += [signal.SIGINT, signal.SIGTERM]
    before = [signal.signal(number, handle) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler or signal.SIG_DFL)
