"""Running a row function on a GPU, over tensors that torch owns."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch

from spoons_env._compile import cached_text
from spoons_env.batch.gpu import ptx

_THREADS = 32  # in a block. Rows differ in length, so a larger block would wait for its slowest
_kernels: dict[tuple[Callable[..., None], torch.device], Any] = {}


def find_gpu(name: str) -> torch.device:
    if not (torch.cuda.is_available() and torch.version.cuda):
        raise ValueError(
            f"device={name!r} needs an NVIDIA GPU, and PyTorch {torch.__version__} finds none. "
            'Install its build for CUDA, or use device="cpu".'
        )
    index = torch.device(name).index
    index = torch.cuda.current_device() if index is None else index
    if index >= (count := torch.cuda.device_count()):
        raise ValueError(f"There is no {name}. The last GPU here is cuda:{count - 1}.")
    if torch.cuda.get_device_capability(index) < ptx.OLDEST_GPU:
        raise ValueError(f'{name} is older than a T4 or an RTX 20. Use device="cpu".')
    return torch.device("cuda", index)


@functools.cache
def _driver() -> Any:
    try:
        from cuda.bindings import driver
    except ImportError:
        raise ValueError(
            'device="cuda" needs the package cuda-bindings. Run: '
            f'pip install "cuda-bindings=={str(torch.version.cuda).partition(".")[0]}.*"'
        ) from None
    return driver


def _call(name: str, *args: Any) -> Any:
    status, *found = getattr(_driver(), name)(*args)
    if status:
        raise RuntimeError(f'CUDA gave {status!r} in {name}. Report this, and use device="cpu".')
    return found[0] if found else None


@functools.cache
def _context(device: torch.device) -> Any:
    """The device's primary context, which is the one that torch uses."""
    return _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", device.index))


def kind_of(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return numba.types.Tuple([*map(kind_of, argument)])
    if isinstance(argument, torch.Tensor):
        return numba.typeof(
            torch.empty([1] * argument.ndim, dtype=argument.dtype, device="cpu").numpy()
        )
    return numba.int64


def _words(arguments: tuple[Any, ...]) -> list[int]:
    words: list[int] = []
    for each in arguments:
        if isinstance(each, torch.Tensor):
            words += each.data_ptr(), *each.shape
        else:
            words += _words(each) if isinstance(each, tuple) else [each]
    return words


def _load(function: Callable[..., None], arguments: tuple[Any, ...]) -> Any:
    text = cached_text(function, "ptx", lambda: ptx.compile_ptx(function, kind_of(arguments)))
    module = _call("cuModuleLoadData", text.encode() + b"\0")
    return _call("cuModuleGetFunction", module, ptx.ENTRY.encode())


def launch(function: Callable[..., None], device: torch.device, rows: int, *arguments: Any) -> None:
    """Call `function(row, *arguments)` for each row. Tensors must be contiguous.

    It goes on torch's current stream, so it keeps its order with torch and a graph can capture it.
    """
    words = np.array([rows, *_words(arguments)], np.int64)
    parameters = np.array([words.ctypes.data], np.uint64)
    stream = torch.cuda.current_stream(device).cuda_stream
    grid = math.ceil(rows / _THREADS)
    _call("cuCtxPushCurrent", _context(device))  # a thread may have another, or none
    try:
        if (function, device) not in _kernels:
            _kernels[function, device] = _load(function, arguments)
        kernel, shape = _kernels[function, device], (grid, 1, 1, _THREADS, 1, 1)
        _call("cuLaunchKernel", kernel, *shape, 0, stream, parameters.ctypes.data, 0)
    finally:
        _call("cuCtxPopCurrent")
