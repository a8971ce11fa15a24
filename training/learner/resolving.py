"""Checking a run's settings before any work starts, and storing them."""

import typing
from collections.abc import Collection
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Literal

from spoons_env._checks import MAX_SEED, brief, flag, keyed, listed, one_of, real, whole
from spoons_env.rules import MAX_PLAYERS, MIN_PLAYERS
from training._files import check_unused
from training.config import DEFAULT_STEPS, TrainConfig
from training.matches import MAX_MATCHES

_WHOLE = {
    "steps": (1, 10**13),
    "seed": (0, MAX_SEED),
    "width": (1, 2048),
    "depth": (1, 8),
    "head_width": (2, 2048),
    "num_envs": (1, 65_536),
    "rollout": (2, 2**21),
    "minibatch": (2, 2**21),
    "epochs": (1, 100),
    "threads": (1, 256),
    "matches": (0, MAX_MATCHES),
}
_REAL = {
    "minutes": (0.001, 10**6),
    "belief_weight": (0, 100),
    "imitation": (0, 100),
    "stall_cost": (0, 100),
    "stall_share": (0, 1),
    "value_weight": (0, 1000),
    "temperature": (0.001, 100),
    "imitation_share": (0.001, 1),
    "save_seconds": (0, 10**6),
    **dict.fromkeys(["etiquette_share", "slip", "attention", "gae_lambda"], (0, 1)),
    **dict.fromkeys(["learning_rate", "final_learning_rate"], (0, 1)),
    **dict.fromkeys(["entropy", "final_entropy", "race_entropy"], (0, 10)),
}
_PLACES = ("out", "resume")  # where a run is, and so not stored in it
_FREE_ON_RESUME = ("steps", "minutes", "device", "threads", "save_seconds", "matches")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check(config: TrainConfig) -> None:
    for field in fields(config):
        name, value = _flag(field.name), getattr(config, field.name)
        if value is None and type(None) in typing.get_args(field.type):
            continue
        if field.name in _WHOLE:
            whole(name, value, *_WHOLE[field.name])
        elif field.name in _REAL:
            real(name, value, *_REAL[field.name])
        elif field.type is bool:
            flag(name, value)
        elif typing.get_origin(field.type) is Literal:
            one_of(name, value, typing.get_args(field.type))
    whole("The number of --players", len(config.players), 1, 64)
    whole("The number of --opponents", len(config.opponents), 1, min(config.num_envs, 1000))
    for size in config.players:
        whole("--players", size, MIN_PLAYERS, MAX_PLAYERS)
    for text in (*config.opponents, config.device, config.teacher, config.init or ""):
        if not isinstance(text, str):
            raise ValueError(f"Agents and devices are named by text, not {brief(text)}.")


def stored(config: TrainConfig) -> dict[str, Any]:
    return {name: value for name, value in asdict(config).items() if name not in _PLACES}


def _saved(folder: Path) -> TrainConfig:
    from training.checkpoints import CONFIG, read_config

    settings = read_config(folder).get("training")
    try:
        given = keyed("training", settings, list(stored(TrainConfig())))
        for name in given.keys() & {"players", "opponents"}:
            given[name] = tuple(listed(name, given[name]))
        config = TrainConfig(**given)
        check(config)
    except ValueError as error:
        raise ValueError(f"In {folder / CONFIG}: {error}") from None
    return config


def settle(config: TrainConfig, typed: Collection[str] = ()) -> TrainConfig:
    """The checked settings of a new run, or those of the run to resume.

    `typed` has the command line's words, which tell a default from a flag with the same value.
    """
    flags = {word.partition("=")[0].replace("_", "-") for word in typed}
    check(config)
    if config.resume is not None:
        saved, defaults = replace(_saved(config.resume), out=config.resume), TrainConfig()
        given = {
            k: v for k, v in vars(config).items() if v != getattr(defaults, k) or _flag(k) in flags
        }
        for name, value in given.items():
            if name not in (*_FREE_ON_RESUME, "resume") and value != getattr(saved, name):
                raise ValueError(
                    f"A resumed run keeps its own {_flag(name)}. Leave the flag out, "
                    f"or start a new run from its weights with --init."
                )
        if given.keys() & {"steps", "minutes"}:
            saved = replace(saved, steps=None, minutes=None)
        config = replace(saved, **given)
    elif config.out is not None:
        check_unused(config.out)
    if config.steps is None and config.minutes is None:
        return replace(config, steps=DEFAULT_STEPS)
    return config
