"""A study's settings, and the space of training settings that it searches."""

import json
import time
import typing
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from optuna import distributions

from spoons_env._checks import brief, keyed, listed, one_of, read_json, whole
from training import agents
from training._files import check_unused, write_whole
from training.config import TrainConfig
from training.learner import settings
from training.matches import MAX_MATCHES
from training.sweep import Sweep

FILE, FORMAT = "sweep.json", 1
_NOT_STORED = ("out", "resume", "ray", "json")
_OWN = ("steps", "minutes", "seed", "out", "resume", "matches", "players", "opponents", "threads")
_TYPES = {field.name: field.type for field in fields(TrainConfig) if field.name not in _OWN}


def _value(name: str, text: str) -> Any:
    kinds = (_TYPES[name], *typing.get_args(_TYPES[name]))
    try:
        if bool in kinds:
            return {"true": True, "false": False}[text.strip().lower()]
        return int(text) if int in kinds else float(text) if float in kinds else text.strip()
    except (KeyError, ValueError):
        raise ValueError(f"In --vary, {brief(text)} is not a value for {name}.") from None


def train_config(sweep: Sweep, setting: dict[str, Any], run: int) -> TrainConfig:
    fixed = dict(players=(sweep.players,), opponents=(sweep.against,), threads=1, matches=0)
    return TrainConfig(steps=sweep.steps, seed=sweep.seed + run, **fixed, **setting)  # type: ignore[arg-type]


def search_space(sweep: Sweep) -> dict[str, distributions.BaseDistribution]:
    space: dict[str, distributions.BaseDistribution] = {}
    for entry in sweep.vary:
        name, _, text = str(entry).partition("=")
        name = one_of("A setting in --vary", name.strip().replace("-", "_"), _TYPES)
        is_range = ":" in text and _TYPES[name] in (int, float)
        parts = text.removesuffix(":log").split(":") if is_range else text.split(",")
        values = list(dict.fromkeys(_value(name, part) for part in parts))
        for value in values:
            settings.check(train_config(sweep, {name: value}, sweep.seeds))
        log = text.endswith(":log")
        if name in space or (
            is_range and (len(values) != 2 or not log * 1e-300 <= values[0] < values[1])
        ):
            raise ValueError(
                f"Cannot read --vary {brief(entry)}. Name a setting once, as name=a,b,c or "
                "name=low:high, or as name=low:high:log with low above 0."
            )
        if not is_range:
            space[name] = distributions.CategoricalDistribution(values)
        elif _TYPES[name] is int:
            space[name] = distributions.IntDistribution(*values, log=log)  # type: ignore[misc]
        else:
            space[name] = distributions.FloatDistribution(*values, log=log)  # type: ignore[misc]
    return space


def _stored(sweep: Sweep) -> dict[str, Any]:
    return {name: value for name, value in asdict(sweep).items() if name not in _NOT_STORED}


def _resumed(sweep: Sweep, folder: Path) -> Sweep:
    saved = keyed(FILE, read_json(folder / FILE, 2**20), ["format_version", *_stored(sweep)])
    if saved.pop("format_version", None) != FORMAT:
        raise ValueError(f"{folder / FILE} is not of format {FORMAT}. Upgrade the package.")
    saved["vary"] = tuple(listed("vary", saved.get("vary")))
    for name, value in _stored(sweep).items():
        if value not in (getattr(Sweep, name), saved.get(name)):
            raise ValueError(f"A resumed study keeps its own --{name}. Leave the flag out.")
    return replace(sweep, out=folder, **saved)


def settle(sweep: Sweep) -> tuple[Sweep, Path]:
    """The checked settings, and the study's folder."""
    if sweep.resume is not None:
        sweep = _resumed(sweep, sweep.resume)
    for name, most in (
        ("trials", 10**5),
        ("seeds", 100),
        ("stages", 100),
        ("matches", MAX_MATCHES),
    ):
        whole(f"--{name}", getattr(sweep, name), 1, most)
    whole("--seed", sweep.seed, 0, 2**32 - 1)
    settings.check(train_config(sweep, {}, 0))
    search_space(sweep)
    agents.load(sweep.against)
    out = sweep.out or Path("checkpoints", time.strftime("sweep-%Y%m%d-%H%M%S"))
    if sweep.resume is None:
        check_unused(out)
    return sweep, out.absolute()


def save(sweep: Sweep, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / FILE, json.dumps({"format_version": FORMAT} | _stored(sweep)).encode())
