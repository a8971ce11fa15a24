"""A study's settings, and the space of training settings that it searches."""

import re
import time
import typing
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from optuna import distributions

from spoons_env.messages import brief, suggestion
from training import cluster
from training._common.checks import by_name, checked, checked_fields
from training._common.files import check_input, check_unused, locked, read_json, write_json
from training._common.messages import for_the_shell
from training._common.options import literal
from training._common.rules import rule_options
from training.agents import migrations
from training.agents.network_spec import NetworkSpec
from training.agents.spec import NO_TEACHER, parse_agent
from training.runs.cast import checked_cast
from training.runs.merge import merge, read_typed
from training.runs.options import TrainOptions
from training.runs.settings import validate
from training.sweep.settings import Sweep

FILE, FORMAT = "sweep.json", 4
_NOT_STORED = ("out", "resume", "ray", "json", "typed")
_OWN = "steps minutes seed out resume drop_callback config held_out matches players opponents"
_OWN += " rules threads typed"
_TYPES = {each.name: each.type for each in fields(TrainOptions) if each.name not in _OWN.split()}


def _kinds(sweep: Sweep) -> dict[str, Any]:
    """The type of each setting that may be varied, and of each of the network's options."""
    options = NetworkSpec.of(sweep.network).completed().options
    return {name: type(value) for name, value in options.items()} | _TYPES


def _value(name: str, kind: Any, text: str) -> Any:
    is_text = str in (kind, *typing.get_args(kind))
    return checked(f"In --vary, {name}", text.strip() if is_text else literal(text.strip()), kind)


def run_settings(sweep: Sweep, setting: dict[str, Any], run: int) -> dict[str, Any]:
    fixed = {name: getattr(sweep, name) for name in ("steps", "players", "rules", "etiquette")}
    fixed |= {"network": sweep.network} if sweep.network != Sweep.network else {}  # or --init's
    mine = {"opponents": sweep.against, "seed": sweep.seed + run, "threads": 1, "matches": 0}
    chosen = fixed | mine | {name: setting[name] for name in setting if name in _TYPES}
    if options := {name: setting[name] for name in setting if name not in _TYPES}:
        network = NetworkSpec.of(chosen.get("network", sweep.network))
        chosen["network"] = network.with_options(options)
    return chosen


def _check_a_run(sweep: Sweep, setting: dict[str, Any]) -> None:
    """Take a run through every step that comes before its learner is built."""
    checked_cast(validate(merge(read_typed(run_settings(sweep, setting, sweep.seeds)))))


def rules_of(sweep: Sweep, setting: dict[str, Any]) -> dict[str, Any]:
    return {"etiquette": setting.get("etiquette", sweep.etiquette)} | rule_options(sweep.rules)


def _choices(text: str) -> list[str]:
    """A comma before key=value goes on with the options of an agent or a network."""
    return re.split(r",(?!\s*[\w-]+\s*=)", text)


def search_space(sweep: Sweep) -> dict[str, distributions.BaseDistribution]:
    space: dict[str, distributions.BaseDistribution] = {}
    kinds = _kinds(sweep)
    for entry in sweep.vary:
        name, _, text = str(entry).partition("=")
        if (name := name.strip().replace("-", "_")) not in kinds:
            raise ValueError(
                f"--vary cannot vary {brief(name)}.{suggestion(name, kinds)} "
                f"It takes {', '.join(kinds)}."
            )
        is_range = ":" in text and kinds[name] in (int, float)
        parts = text.removesuffix(":log").split(":") if is_range else _choices(text)
        values = list(dict.fromkeys(_value(name, kinds[name], part) for part in parts))
        for value in values:
            _check_a_run(sweep, {name: value})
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
        elif kinds[name] is int:
            space[name] = distributions.IntDistribution(*values, log=log)  # type: ignore[misc]
        else:
            space[name] = distributions.FloatDistribution(*values, log=log)  # type: ignore[misc]
    return space


def holds(space: dict[str, distributions.BaseDistribution], setting: dict[str, Any]) -> bool:
    """A trial's file may only choose among what the study's settings name."""
    return setting.keys() == space.keys() and all(
        value in getattr(space[name], "choices", [value]) for name, value in setting.items()
    )


def _stored(sweep: Sweep) -> dict[str, Any]:
    return {name: value for name, value in asdict(sweep).items() if name not in _NOT_STORED}


def _upgraded(sweep: Sweep, version: int, folder: Path) -> Sweep:
    """Its new trials must train the networks that its old ones did."""

    def as_then(network: str) -> str:
        return migrations.network_in_sweep(network, version, asdict(sweep))

    def varied(entry: str) -> str:
        name, _, text = entry.partition("=")
        is_network = name.strip() == "network"
        return f"network={','.join(map(as_then, _choices(text)))}" if is_network else entry

    for path in folder.glob("trial-*/trial.json"):
        trial = read_json(path)
        setting = by_name(str(path), trial).get("setting", {})
        if "network" in setting:
            setting["network"] = as_then(str(setting["network"]))
            write_json(path, trial)
    return replace(sweep, network=as_then(sweep.network), vary=tuple(map(varied, sweep.vary)))


def _resumed(given: Sweep, folder: Path) -> Sweep:
    saved = by_name(FILE, read_json(folder / FILE))
    if (version := saved.pop("format_version", None)) not in range(1, FORMAT + 1):
        raise ValueError(f"{folder / FILE} is not of format 1 to {FORMAT}. Upgrade the package.")
    for name in _NOT_STORED:
        if name in saved:
            raise ValueError(f"{folder / FILE} cannot set {name}. Remove it.")
    kept = Sweep(**checked_fields(Sweep, saved, lambda name: f"In {folder / FILE}, {name}"))
    kept = _upgraded(kept, version, folder) if version < FORMAT else kept
    for name, value in _stored(given).items():
        if name in given.typed and value != getattr(kept, name):
            raise ValueError(
                f"A resumed study keeps its own --{name}, which is {getattr(kept, name)}. "
                "Give that, or start another study with a new --out."
            )
    # What only the study's files name may be a stranger's.
    if "against" not in given.typed:
        parse_agent(kept.against).check_trusted(folder, for_the_shell("--against", kept.against))
    varied = [entry.partition("=") for entry in kept.vary if not given.vary]
    for name, _, text in [("network", "=", kept.network), *varied]:
        for choice in map(str.strip, _choices(text)):
            if name.strip() == "network":
                NetworkSpec.named(choice.partition("@")[0], folder)
            elif name.strip() in ("teacher", "init") and choice.lower() != NO_TEACHER:
                parse_agent(choice).check_trusted(folder, for_the_shell("--vary", *kept.vary))
    return replace(given, out=folder, **_stored(kept))


@contextmanager
def opened(sweep: Sweep) -> Iterator[tuple[Sweep, Path]]:
    """Give the checked settings and the study's folder, which is locked before it is read."""
    with ExitStack() as stack:
        if sweep.out and not sweep.resume and (sweep.out / FILE).is_file():
            # The same command again. Every setting must be the study's, typed or not.
            sweep = replace(sweep, resume=sweep.out)
            object.__setattr__(sweep, "typed", frozenset(_stored(sweep)))
        if sweep.resume is not None:
            check_input(sweep.resume / FILE)
            stack.enter_context(locked(sweep.resume))
            sweep = _resumed(sweep, sweep.resume)
        _check_a_run(sweep, {})
        search_space(sweep)
        folder = sweep.out or Path("checkpoints", time.strftime("sweep-%Y%m%d-%H%M%S"))
        if sweep.resume is None:
            check_unused(folder)
        stack.enter_context(cluster.connected(sweep.ray))
        if sweep.resume is None:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder))
            check_unused(folder)  # another study may have been quicker
        write_json(folder / FILE, {"format_version": FORMAT} | _stored(sweep))
        yield sweep, folder.absolute()
