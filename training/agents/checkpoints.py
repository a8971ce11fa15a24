"""A checkpoint's folder: `policy.safetensors` and `config.json`. Nothing in it is unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import safetensors
import safetensors.torch
import torch

from spoons_env import files
from training._common.files import check_input, check_loadable
from training._common.machine import torch_threads
from training.agents.answers import check_answers
from training.agents.config import CONFIG, FORMAT, WEIGHTS, Config
from training.agents.migrations import MOVES_WITH_ALL_OPTIONS
from training.agents.network_spec import NetworkSpec
from training.agents.policies import CompiledPolicy, NetworkPolicy
from training.networks import Network

MAX_TENSOR_BYTES = 2**31
_HEADER_START = 8  # a safetensors file begins with the length of its header


class TensorFile(NamedTuple):
    tensors: dict[str, torch.Tensor]
    answers: str | None = None
    """What its network answered when it was saved, as `record_answers` gives it."""
    stamp: Mapping[str, str] = {}
    """As `stamp_of` gives it. It is only written."""


def as_bytes(file: TensorFile) -> bytes:
    plain = {name: each.detach().cpu().contiguous().clone() for name, each in file.tensors.items()}
    metadata = {"format_version": str(FORMAT), **file.stamp}
    if file.answers:
        metadata["answers"] = file.answers
    return files.with_checksum(safetensors.torch.save(plain), metadata)


def write_file(path: Path, file: TensorFile) -> None:
    data = as_bytes(file)
    check_loadable(path, len(data), MAX_TENSOR_BYTES)
    files.write_whole(path, data)


def read_file(path: Path) -> TensorFile:
    """It is read only once, because a run may replace it at any moment."""
    data = files.read_tensor_file(check_input(path, MAX_TENSOR_BYTES))
    try:
        tensors = safetensors.torch.load(data)
    except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Restore it from a copy.") from None
    header_end = _HEADER_START + int.from_bytes(data[:_HEADER_START], "little")
    metadata = json.loads(data[_HEADER_START:header_end]).get("__metadata__") or {}
    return TensorFile(tensors, metadata.get("answers"))


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    return read_file(path).tensors


def network_spec_of(config: Config, folder: Path) -> NetworkSpec:
    """No code is imported from the folder."""
    spec = NetworkSpec.named(config.network, folder)
    try:
        return spec.with_options(config.options)
    except ValueError as error:
        raise ValueError(f"In {folder / CONFIG}: {error}") from None


def checked_network(spec: NetworkSpec, weights: Mapping[str, torch.Tensor], path: Path) -> Network:
    """Build the network with the weights that were read from `path`."""
    network = spec.with_weights(weights)
    if network is None:
        raise ValueError(
            f"{path} does not fit the network {spec.name} as {CONFIG} describes it. Both "
            "files must come from the same run, and the class must have the layers that it had."
        )
    # A buffer may hold infinities, as an attention mask does, but a learned weight may not.
    for name, built in network.named_parameters():
        if weights[name].dtype != built.dtype or not built.isfinite().all():
            raise ValueError(f"{path} has weights that are not finite. Restore it from a copy.")
    return network


def policy_of(network: Network, config: Config, name: str) -> CompiledPolicy | NetworkPolicy:
    is_compiled = config.network in ("moves", MOVES_WITH_ALL_OPTIONS)
    kind = CompiledPolicy if is_compiled else NetworkPolicy
    return kind(network, name, config.temperature, config.learn_race)


@torch_threads(1)
def load_policy(folder: Path, config: Config, name: str) -> CompiledPolicy | NetworkPolicy:
    path = folder / WEIGHTS
    spec, file = network_spec_of(config, folder), read_file(path)
    network = checked_network(spec, file.tensors, path)
    check_answers(network, spec.name, file.answers, path)
    return policy_of(network, config, name)
