"""A checkpoint's folder: `policy.safetensors` and `config.json`. Nothing in it is unpickled."""

import csv
import importlib.metadata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from spoons_env import ENV_VERSION, Rules, files
from training._cli.checks import by_name, checked
from training._cli.files import check_input, check_loadable, read_json, write_json, write_whole
from training._cli.machine import torch_threads
from training._cli.messages import quoted
from training._cli.rules import rule_options
from training.agents.policies import (
    TEMPERATURES,
    CompiledPolicy,
    NetworkPolicy,
    Origin,
    TrainedPolicy,
)
from training.agents.specs import NetworkSpec
from training.networks import Network

FORMAT = 3
CONFIG = "config.json"
WEIGHTS = "policy.safetensors"
MAX_TENSOR_BYTES = 2**31
_PACKAGES = ("spoons", "numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def as_bytes(tensors: Mapping[str, torch.Tensor]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return files.with_checksum(safetensors.torch.save(plain), {"format_version": str(FORMAT)})


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor], to_come: int = 0) -> None:
    """`to_come` is how many bytes a later save will add."""
    data = as_bytes(tensors)
    check_loadable(path, len(data) + to_come, MAX_TENSOR_BYTES)
    write_whole(path, data)


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return safetensors.torch.load(files.read_tensor_file(check_input(path, MAX_TENSOR_BYTES)))
    except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def write_config(
    folder: Path, spec: NetworkSpec, training: Mapping[str, Any], learn_race: bool, **about: Any
) -> None:
    network = {"class": spec.name, "options": spec.options}
    config = {
        "format_version": FORMAT,
        "env_version": ENV_VERSION,
        "network": network | {"temperature": training["temperature"], "learn_race": learn_race},
        "seed": training["seed"],
        **about,
        "training": training,
        "versions": {package: _version(package) for package in _PACKAGES},
    }
    write_json(folder / CONFIG, config)


def _from_format_1(config: dict[str, Any]) -> dict[str, Any]:
    """It knew one network, whose options were also among the settings."""
    spec, training = by_name("network", config.get("network")), config.get("training", {})
    training = by_name("training", training)
    shared, hidden, beliefs = (
        checked(name, spec.get(name), bool)
        for name in ("share_players", "hidden_critic", "beliefs")
    )
    options = {name: spec.get(name) for name in ("width", "depth", "head_width")} | {
        "player_weights": "shared" if shared else "separate",
        "critic": "hidden" if hidden else "public",
        "belief_weight": training.get("belief_weight", 0) if beliefs else 0,
        "beliefs": beliefs,
    }
    # If it did not learn the race, its own weights give every spoon the same logit.
    play = {"temperature": spec.get("temperature"), "learn_race": True}
    return config | {
        "network": {"class": "moves", "options": options} | play,
        "training": {name: value for name, value in training.items() if name not in options},
    }


def _from_format_2(training: dict[str, Any]) -> dict[str, Any]:
    """A run always had a teacher, and with `init` it cloned only the calls."""
    then = {"teacher": "expert", "optimizer": "adam", "stall_cost": 0} | training
    then.pop("win_chance", None)
    return then | {"imitation_share": 0} if then.get("init") else then


def class_in_format_2(name: Any, rules: Mapping[str, Any]) -> Any:
    """The class that has the layers and the inputs which a built-in network had then."""
    scaled_scores = rules.get("target_score", Rules.target_score) != Rules.target_score
    if name == "moves" and scaled_scores and not rules.get("race_only"):
        return "training.networks.earlier:Moves"
    return f"training.networks.earlier:{name.upper()}" if name in ("mlp", "gru") else name


def rules_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """Those that held at all of its training tables."""
    training = config["training"]
    rules = rule_options(training.get("rules", ()))
    sizes = checked("players", training.get("players", ()), tuple[int, ...])
    if len(set(sizes)) == 1:
        rules["num_players"] = sizes[0]
    if training.get("etiquette") and training.get("etiquette_share", 1) == 1:
        rules["etiquette"] = True
    return rules


def read_config(folder: Path) -> dict[str, Any]:
    """In today's format, whichever it was written in."""
    path = folder / CONFIG
    if not path.is_file():
        raise ValueError(f"{folder} has no {CONFIG}. Name a folder that training.ppo wrote.")
    config = read_json(path)
    version = config.get("format_version") if isinstance(config, dict) else None
    if type(version) is not int or not 1 <= version <= FORMAT:
        raise ValueError(
            f"{path} has format_version {quoted(version)}, but this release reads 1 to {FORMAT}. "
            "Upgrade the package, or name a folder that training.ppo wrote."
        )
    if config.get("env_version") != ENV_VERSION:
        raise ValueError(
            f"{folder} was trained on {quoted(config.get('env_version'))}, but this is "
            f"{ENV_VERSION}, whose rules or observations differ. Upgrade, or train it again."
        )
    try:
        config = _from_format_1(config) if version == 1 else config
        network = by_name("network", config.get("network"))
        config["training"] = by_name("training", config.get("training", {}))
        if version < 3:
            config["training"] = _from_format_2(config["training"])
            network["class"] = class_in_format_2(network.get("class"), rules_of(config))
        config["steps_done"] = checked("steps_done", config.get("steps_done", 0), int)
        config["met_strangers"] = checked("met_strangers", config.get("met_strangers", False), bool)
        config["network"] = {
            "class": checked("class", network.get("class"), str),
            "options": checked("options", network.get("options", {}), dict[str, Any]),
            "temperature": checked("temperature", network.get("temperature"), float, TEMPERATURES),
            "learn_race": checked("learn_race", network.get("learn_race"), bool),
        }
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from None
    return config


def read_spec(folder: Path, named_in: Path | None = None) -> NetworkSpec:
    """`named_in` is another folder of files that led here. No code is imported from either."""
    network = read_config(folder)["network"]
    if named_in is not None:
        NetworkSpec.named(network["class"], named_in)
    spec = NetworkSpec.named(network["class"], folder)
    try:
        return spec.with_options(network["options"])
    except ValueError as error:
        raise ValueError(f"In {folder / CONFIG}: {error}") from None


def checked_network(spec: NetworkSpec, weights: dict[str, torch.Tensor], path: Path) -> Network:
    # A buffer may hold infinities, as an attention mask does, but a learned weight may not.
    network = spec.with_weights(weights)
    if network is None:
        raise ValueError(
            f"{path} does not fit the network {spec.name} as {CONFIG} describes it. Both "
            "files must come from the same run, and the class must have the layers that it had."
        )
    for name, built in network.named_parameters():
        if weights[name].dtype != built.dtype or not built.isfinite().all():
            raise ValueError(f"{path} has weights that are not finite. Restore it from a copy.")
    return network


def _finished(folder: Path, config: dict[str, Any]) -> bool | None:
    """Format 1 does not say, but its steps or its log may."""
    if isinstance(config.get("finished"), bool):
        return config["finished"]
    steps, minutes = (config["training"].get(name) for name in ("steps", "minutes"))
    if isinstance(steps, int) and (config["steps_done"] >= steps or minutes is None):
        return config["steps_done"] >= steps
    try:
        *_, last = csv.DictReader((folder / "progress.csv").read_text("utf-8-sig").splitlines())
        return float(last["seconds"]) >= 60 * minutes
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return None if config["steps_done"] else False


@torch_threads(1)
def load_policy(folder: Path, name: str, temperature: float | None = None) -> TrainedPolicy:
    config, path = read_config(folder), folder / WEIGHTS
    play, training = config["network"], config["training"]
    network = checked_network(read_spec(folder), read_tensors(path), path)
    kind = CompiledPolicy if play["class"] == "moves" else NetworkPolicy
    policy = kind(network, name, temperature or play["temperature"], play["learn_race"])
    policy.origin = Origin(
        config["steps_done"],
        _finished(folder, config),
        checked(f"In {folder / CONFIG}, players", training.get("players", ()), tuple[int, ...]),
        bool(training.get("etiquette") and training.get("etiquette_share", 1)),
        config["met_strangers"],
        not training.get("init"),
        checked(f"In {folder / CONFIG}, steps", training.get("steps"), int | None),
        str(training.get("reward", "shaped")),
        rules_of(config),
    )
    return policy
