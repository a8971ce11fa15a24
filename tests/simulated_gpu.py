"""Stands in for NVIDIA's driver, so that all of the GPU's path but the PTX itself runs on the CPU.

A kernel is the row function that the PTX is made from, compiled for the CPU. It is given the words
that the driver would be, and so finds its arrays as it would on a GPU.
"""

import ctypes
import functools
from types import SimpleNamespace

import numba
import torch

from spoons_env._compile import inlined
from spoons_env.batch.gpu import cuda, driver, ptx

KINDS = {}
"""The types of the arguments of each row function that has been launched."""


@functools.cache
def on_the_cpu(function):
    run = inlined(ptx.taking_words(function, KINDS[function]))

    @numba.njit(_nrt=False, error_model="numpy")
    def each_row(threads, rows, words):
        for row in range(threads - 1, -1, -1):  # backward, as no order may matter
            if row < rows:
                run(row, words)

    return each_row


def load(function, arguments):
    KINDS[function] = driver.kind_of(arguments)
    return function


def launch_kernel(function, blocks, _y, _z, threads, *rest):
    *_, parameters, _extra = rest
    address = ctypes.c_void_p.from_address(parameters).value
    rows, *words = (ctypes.c_int64 * (1 + ptx.word_count(KINDS[function]))).from_address(address)
    on_the_cpu(function)(blocks * threads, rows, tuple(words))
    return (0,)


def install(patch):
    contexts = ("cuDeviceGet", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent", "cuCtxPopCurrent")
    bindings = SimpleNamespace(
        cuLaunchKernel=launch_kernel, **dict.fromkeys(contexts, lambda *_: [0])
    )
    patch.setattr(driver, "_driver", lambda: bindings)
    patch.setattr(driver, "_load", load)
    patch.setattr(driver, "find_gpu", lambda name: torch.device("cpu"))
    patch.setattr(torch.cuda, "current_stream", lambda device: SimpleNamespace(cuda_stream=0))


@functools.cache
def every_ptx():
    """By the row function's name. `install` must be in force."""
    cuda._check_against_the_cpu(torch.device("cpu"))
    return {function.__name__: ptx.compile_ptx(function, KINDS[function]) for function in KINDS}
