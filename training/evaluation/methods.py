"""Telling which runs are seeds of one method, and naming each method by what sets it apart."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from training._common.messages import warn
from training.agents.spec import (
    AgentSpec,
    CheckpointSpec,
    ClassSpec,
    SB3Spec,
    SearchSpec,
    ShippedSpec,
)

_NO_PART_OF_A_METHOD = (
    "seed",
    "matches",
    "keep_steps",
    "held_out",
    "held_out_matches",
    "device",
    "threads",
    "compile",
    "save_seconds",
)


class Method(NamedTuple):
    name: str
    runs: list[AgentSpec]
    is_trained: bool
    """Otherwise it is a bot or a shipped network, which has no seeds to differ by."""


def _of_a_checkpoint(run: CheckpointSpec) -> tuple[dict[str, Any], Hashable]:
    config = run.config()
    settings = {"network": config.network, **config.options}
    settings |= {k: v for k, v in config.training.items() if k not in _NO_PART_OF_A_METHOD}
    if config.has_callback:
        settings["callback"] = True
    if config.finished is False:  # a step of the batch ends a little after its mark
        settings["stopped_at"] = int(float(f"{config.steps or 0:.2g}"))
    if run.temperature:
        settings["@temperature"] = run.temperature
    # A checkpoint that `save` wrote has no seed, so each of its folders is a run.
    return settings, str(config.training.get("seed") if config.training else run.folder.resolve())


def _of_a_class(run: ClassSpec) -> tuple[dict[str, Any], Hashable]:
    """Its `seed`, and the files that it names, tell its runs apart."""
    settings, seed = {"agent": run.path}, {}
    for key, text in run.options.items():
        if key == "seed":
            seed[key] = text
        elif os.path.exists(text):
            seed[key] = os.path.realpath(text)
        else:
            settings[key] = text
    return settings, str(seed)


def _described(run: AgentSpec) -> tuple[dict[str, Any], Hashable]:
    """Its settings, and what tells it from its method's other seeds."""
    match run:
        case SearchSpec():
            settings, seed = _described(run.policy)
            how = [f"{key}={value}" for key, value in sorted(run.options.items())]
            return settings | {"search": how or "default"}, seed
        case CheckpointSpec() if not isinstance(run, ShippedSpec):
            return _of_a_checkpoint(run)
        case SB3Spec():
            model: Any = run.load()
            return {"agent": "sb3", "temperature": model.temperature} | model.settings, model.seed
        case ClassSpec():
            return _of_a_class(run)
        case _:
            return {"agent": run.name}, None


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value)) or "none"
    return str(value)


def _name(own: Mapping[str, Any], all_of_them: Sequence[Mapping[str, Any]]) -> str:
    """Its kind, and the settings in which it differs from others of that kind."""
    key = "network" if "network" in own else "agent"
    alike = [other for other in all_of_them if other.get(key) == own[key]]
    differing = [name for name in own if any(other.get(name) != own[name] for other in alike)]
    return ", ".join([own[key], *(f"{name}={_text(own[name])}" for name in differing)])


def methods_of(runs: Sequence[AgentSpec]) -> list[Method]:
    """Runs with the same settings are one method, in which a seed counts once."""
    found: list[tuple[dict[str, Any], dict[Hashable, AgentSpec]]] = []
    for run in runs:
        settings, seed = _described(run)
        seeds = next((seeds for known, seeds in found if known == settings), None)
        if seeds is None:
            found.append((settings, {seed: run}))
        elif seed in seeds:
            warn(
                f"{run.name} has the settings and the seed of {seeds[seed].name}, and is left out."
            )
        else:
            seeds[seed] = run
    every = [settings for settings, _ in found]
    return [Method(_name(own, every), [*seeds.values()], None not in seeds) for own, seeds in found]
