"""Telling which runs are seeds of one method, and naming each method by what sets it apart."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from training._cli.messages import warn
from training._cli.options import pairs
from training.agents import names

_NO_PART_OF_A_METHOD = "seed matches keep_steps held_out held_out_matches device threads compile"
_NO_PART_OF_A_METHOD += " save_seconds"


class Method(NamedTuple):
    name: str
    runs: list[str]
    is_trained: bool
    """Otherwise it is a bot or a shipped network, which has no seeds to differ by."""


def _of_a_checkpoint(folder: Path) -> tuple[dict[str, Any], Hashable]:
    from training.agents.checkpoints import read_config

    config, idle = read_config(folder), _NO_PART_OF_A_METHOD.split()
    settings = {"network": config["network"]["class"], **config["network"]["options"]}
    settings |= {name: value for name, value in config["training"].items() if name not in idle}
    if config.get("finished") is False:  # a step of the batch ends a little after its mark
        settings["stopped_at"] = int(float(f"{config['steps_done']:.2g}"))
    return settings, str(config.get("seed"))


def _described(run: str) -> tuple[dict[str, Any], Hashable]:
    """Its settings, and what tells it from its method's other seeds."""
    name, listed = names.split(run)
    options = pairs([listed])
    if inner := names.searched(run):
        settings, seed = _described(inner)
        how = [f"{key}={value}" for key, value in options.items() if key != "policy"]
        return settings | {"search": how or "default"}, seed
    if names.is_built_in(name):
        return {"agent": run}, None
    if folder := names.checkpoint_folder(run):
        settings, seed = _of_a_checkpoint(folder)
        return settings | {f"@{key}": value for key, value in options.items()}, seed
    if name.startswith("sb3:"):
        return {"agent": "sb3"} | options, os.path.realpath(name.removeprefix("sb3:"))
    files = {key: os.path.realpath(text) for key, text in options.items() if os.path.exists(text)}
    own = files | {key: text for key, text in options.items() if key == "seed"}
    return {"agent": name} | {k: v for k, v in options.items() if k not in own}, str(own)


def _text(value: Any) -> str:
    return " ".join(map(str, value)) or "none" if isinstance(value, list | tuple) else str(value)


def _name(own: Mapping[str, Any], all_of_them: Sequence[Mapping[str, Any]]) -> str:
    """Its kind, and the settings in which it differs from others of that kind."""
    key = "network" if "network" in own else "agent"
    alike = [other for other in all_of_them if other.get(key) == own[key]]
    differing = [name for name in own if any(other.get(name) != own[name] for other in alike)]
    return ", ".join([own[key], *(f"{name}={_text(own[name])}" for name in differing)])


def methods_of(runs: Sequence[str]) -> list[Method]:
    """Runs with the same settings are one method, in which a seed counts once."""
    found: list[tuple[dict[str, Any], dict[Hashable, str]]] = []
    for run in runs:
        settings, seed = _described(run)
        seeds = next((seeds for known, seeds in found if known == settings), None)
        if seeds is None:
            found.append((settings, {seed: run}))
        elif seed in seeds:
            warn(f"{run} has the settings and the seed of {seeds[seed]}, and is left out.")
        else:
            seeds[seed] = run
    every = [settings for settings, _ in found]
    return [Method(_name(own, every), [*seeds.values()], None not in seeds) for own, seeds in found]
