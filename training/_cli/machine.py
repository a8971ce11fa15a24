"""What this machine has."""

import importlib.util
import os

_EXTRAS = {
    "train": "tyro pydantic rich torch sb3_contrib safetensors scipy matplotlib",
    "render": "pygame PIL",
    "bench": "pyspiel rlcard",
    "ray": "ray optuna",
}


def require(extra: str) -> None:
    for module in _EXTRAS[extra].split():
        if importlib.util.find_spec(module) is None:
            raise ValueError(
                f"This needs the '{extra}' extra ({module} is missing). "
                f'In the project\'s folder, run: pip install ".[{extra}]"'
            )


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
