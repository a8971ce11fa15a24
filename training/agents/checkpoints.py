"""A checkpoint's folder: `policy.safetensors` and `config.json`. Nothing in it is unpickled."""

from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from spoons_env import files
from training._common.files import check_input, check_loadable
from training._common.machine import torch_threads
from training.agents.config import CONFIG, FORMAT, Config
from training.agents.network_spec import NetworkSpec
from training.agents.policies import CompiledPolicy, NetworkPolicy
from training.networks import Network

WEIGHTS = "policy.safetensors"
MAX_TENSOR_BYTES = 2**31


def as_bytes(tensors: Mapping[str, torch.Tensor]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return files.with_checksum(safetensors.torch.save(plain), {"format_version": str(FORMAT)})


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor]) -> None:
    data = as_bytes(tensors)
    check_loadable(path, len(data), MAX_TENSOR_BYTES)
    files.write_whole(path, data)


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load(files.read_tensor_file(check_input(path, MAX_TENSOR_BYTES)))
    except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Restore it from a copy.") from None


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
    kind = CompiledPolicy if config.network == "moves" else NetworkPolicy
    return kind(network, name, config.temperature, config.learn_race)


@torch_threads(1)
def load_policy(folder: Path, config: Config, name: str) -> CompiledPolicy | NetworkPolicy:
    path = folder / WEIGHTS
    network = checked_network(network_spec_of(config, folder), read_tensors(path), path)
    return policy_of(network, config, name)
