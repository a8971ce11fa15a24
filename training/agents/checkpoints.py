"""A checkpoint's folder: `policy.safetensors` and `config.json`. Nothing in it is unpickled."""

import importlib.metadata
import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from spoons_env._checks import brief, keyed, read_json
from spoons_env.rules import ENV_VERSION
from training._files import write_whole
from training.network import Network, NetworkSpec, with_weights

FORMAT = 1
CONFIG = "config.json"
WEIGHTS = "policy.safetensors"
MAX_CONFIG_BYTES = 2**20
MAX_TENSOR_BYTES = 2**31
_PACKAGES = ("spoons", "numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_whole(path, safetensors.torch.save(plain, {"format_version": str(FORMAT)}))


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise ValueError(f"{path} is missing. Copy the checkpoint's whole folder.")
    if path.stat().st_size > MAX_TENSOR_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_TENSOR_BYTES:,} bytes.")
    try:
        return safetensors.torch.load(path.read_bytes())
    except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def save(folder: Path, network: Network, training: Mapping[str, Any], steps_done: int) -> None:
    """Each file is replaced at one stroke, and any mix of old and new files is a checkpoint."""
    config = {
        "format_version": FORMAT,
        "env_version": ENV_VERSION,
        "network": asdict(network.spec),
        "seed": training["seed"],
        "steps_done": steps_done,
        "training": training,
        "versions": {package: _version(package) for package in _PACKAGES},
    }
    write_tensors(folder / WEIGHTS, network.state_dict())
    write_whole(folder / CONFIG, json.dumps(config, indent=1).encode() + b"\n")


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    if not path.is_file():
        raise ValueError(f"{folder} has no {CONFIG}. Name a folder that training.ppo wrote.")
    config = read_json(path, MAX_CONFIG_BYTES)
    version = config.get("format_version") if isinstance(config, dict) else None
    if type(version) is not int or version != FORMAT:
        raise ValueError(
            f"{path} has format_version {brief(version)}, but this release reads {FORMAT}. "
            "Upgrade the package, or name a folder that training.ppo wrote."
        )
    if config.get("env_version") != ENV_VERSION:
        raise ValueError(
            f"{folder} was trained on {brief(config.get('env_version'))}, but this is "
            f"{ENV_VERSION}, whose rules or observations differ. Upgrade, or train it again."
        )
    return config


def read_spec(folder: Path) -> NetworkSpec:
    config, names = read_config(folder), [field.name for field in fields(NetworkSpec)]
    try:
        given = keyed("network", config.get("network"), names)
        return NetworkSpec(**{name: given.get(name) for name in names})  # type: ignore[arg-type]
    except ValueError as error:
        raise ValueError(f"In {folder / CONFIG}: {error}") from None


def checked_network(spec: NetworkSpec, weights: dict[str, torch.Tensor], path: Path) -> Network:
    if not all(w.dtype == torch.float32 and w.isfinite().all() for w in weights.values()):
        raise ValueError(f"{path} has weights that are not finite float32. Restore it from a copy.")
    try:
        return with_weights(spec, weights)
    except RuntimeError:
        raise ValueError(
            f"{path} does not fit the network in {CONFIG}. Both must come from the same run."
        ) from None


def load_network(folder: Path) -> Network:
    return checked_network(read_spec(folder), read_tensors(folder / WEIGHTS), folder / WEIGHTS)
