"""From what the user gave to a run's whole settings, checked before any work starts.

Later sources win: the defaults, the network's, the task's, the TOML file, and then the flags.
"""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from training._cli.checks import by_name, checked, checked_fields
from training._cli.files import check_input, check_unused
from training._cli.messages import as_flag, quoted, warn
from training._cli.rules import fold_rules, rule_options
from training.agents import checkpoints, names
from training.agents.blueprints import Blueprint
from training.learner.settings import DEFAULT_STEPS, LONG_RUN, NETWORK_OPTIONS, Settings
from training.learner.surprises import warn_of_surprises
from training.learner.tasks import task_settings, warn_if_over_budget
from training.networks import Network

_NOT_STORED = ("out", "resume", "config", "network", *NETWORK_OPTIONS)
_FREE_ON_RESUME = ("steps", "minutes", "device", "threads", "save_seconds", "matches", "resume")
_LENGTHS = {"steps": None, "minutes": None}
Given = dict[str, Any]


def stored(settings: Settings) -> Given:
    return {name: value for name, value in asdict(settings).items() if name not in _NOT_STORED}


def check(given: Mapping[str, Any]) -> Given:
    """Settings under their own names and types. The network stays as it was given."""
    given = by_name("The settings", given)
    if "against" in given:
        if "opponents" in given:
            raise ValueError("against and opponents mean the same. Give one of them.")
        given["opponents"] = given.pop("against")
    network = {"network": given.pop("network")} if "network" in given else {}
    given = checked_fields(Settings, fold_rules(given))
    for name, most in (("players", 64), ("opponents", 1000)):
        checked(f"The number of {as_flag(name)}", len(given.get(name, "1")), int, (1, most))
    for name in given.keys() & {"init", "teacher"}:
        given[name] = given[name] and names.absolute(given[name])
    for name in given.keys() & {"opponents", "held_out"}:
        given[name] = tuple(map(names.absolute, given[name]))
    return given | network


def _checked_in(source: object, given: Any, refused: tuple[str, ...]) -> Given:
    try:
        given = check(given)
        for name in given.keys() & set(refused):
            raise ValueError(f"{name} cannot be set here. Give it as {as_flag(name)}.")
    except ValueError as error:
        raise ValueError(f"In {source}: {error}") from None
    return given


def _from_toml(path: Path) -> Given:
    try:
        table = tomllib.loads(check_input(path).read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f'{path} is not valid TOML: {error}. Write lines such as network = "mlp".'
        ) from None
    groups = [k for k, v in table.items() if k in Settings.GROUPS and isinstance(v, dict)]
    for group in groups:  # the headings of --help may head their settings here too
        for name, value in table.pop(group).items():
            if table.setdefault(name, value) != value:
                raise ValueError(f"{path} gives {quoted(name)} twice. Keep one.")
    return _checked_in(path, table, ("config",))


def _over(lower: Given, upper: Given) -> Given:
    """A length replaces the other kind of length too, and rules are merged one by one."""
    merged = lower | (_LENGTHS if upper.keys() & _LENGTHS.keys() else {}) | upper
    if "rules" in lower and "rules" in upper:
        merged |= fold_rules({"rules": rule_options(lower["rules"]) | rule_options(upper["rules"])})
    return merged


def _network_options(given: Given) -> Given:
    return {name: given[name] for name in NETWORK_OPTIONS if name in given}


def _from_init(init: str, named: Blueprint | None, options: Given) -> Blueprint:
    """The checkpoint's network. An option is taken only if the weights still fit."""
    folder = names.checkpoint_folder(init)
    if folder is None:
        raise ValueError(f"--init takes a checkpoint's name or folder, not {quoted(init)}.")
    blueprint = checkpoints.read_blueprint(folder)
    if named and named.kind is not blueprint.kind:
        raise ValueError(f"{init} is a {blueprint.name} network, not {named.name}. Drop --network.")
    weights = checkpoints.read_tensors(folder / checkpoints.WEIGHTS)
    for name, value in options.items():
        if (changed := blueprint.with_options({name: value})).with_weights(weights):
            blueprint = changed
        else:
            kept = blueprint.options.get(name)
            warn(f"{name}={value} is ignored: the weights of {init} need {name}={kept}.")
    return blueprint


def _defaults_of(blueprint: Blueprint, given: Given) -> Given:
    own, if_long = (
        _checked_in(f"the defaults of {blueprint.name}", each, _NOT_STORED)
        for each in (blueprint.kind.defaults, blueprint.kind.long_run_defaults)
    )
    own = {**Network.defaults, **own}
    own |= task_settings(given["task"], given) if given.get("task") else {}
    if "teacher" in given and own.get("imitation") == 0:
        del own["imitation"]  # naming a teacher asks for imitation
    length = Settings(**_over(own, given))
    is_long = not (length.minutes or length.init) and (length.steps or DEFAULT_STEPS) >= LONG_RUN
    return own | if_long if is_long and not if_long.keys() & given.keys() else own


def _resumed(folder: Path, given: Given, named: Blueprint | None, options: Given) -> Any:
    written = checkpoints.read_config(folder)["training"]
    saved = _checked_in(folder / checkpoints.CONFIG, written, _NOT_STORED)
    for name in ("opponents", "teacher", "held_out"):
        for spec in checked(name, written.get(name, ()), tuple[str, ...]):
            if names.split(spec)[0] == "master" and names.absolute(spec) != spec:
                raise ValueError("./master hides the master of this run. Resume in another folder.")
    settings, blueprint = Settings(**saved, out=folder), checkpoints.read_blueprint(folder)
    given = {name: value for name, value in given.items() if name not in NETWORK_OPTIONS}
    changed = [
        k for k, v in given.items() if k not in _FREE_ON_RESUME and v != getattr(settings, k)
    ]
    changed += [
        name if name in NETWORK_OPTIONS else "network"
        for name, value in options.items()
        if value != blueprint.options.get(name)
    ]
    for name in changed + ["network"] * bool(named and named.kind is not blueprint.kind):
        raise ValueError(
            f"A resumed run keeps its own {as_flag(name)}. Leave the flag out, "
            "or start a new run from its weights with --init."
        )
    agents = {"opponents": settings.opponents, "held_out": settings.held_out}
    for name, specs in (agents | {"teacher": (settings.teacher,)}).items():
        for spec in () if name in given else specs:
            names.vet(spec, folder, shlex.join([as_flag(name), *specs]))
    return _over(saved, given), blueprint


def resolve(given: Mapping[str, Any]) -> tuple[Settings, Blueprint]:
    """The settings and the network of a new run, or those of the run to resume."""
    flags = check(given)
    in_file = _from_toml(flags["config"]) if flags.get("config") else {}
    if flags.get("resume"):
        in_file.pop("out", None)
    merged = {k: v for k, v in _over(in_file, flags).items() if k != "config"}
    named = Blueprint.of(merged.pop("network")) if "network" in merged else None
    options = _network_options(in_file) | dict(named.options if named else {})
    options |= _network_options(flags)
    if merged.get("resume"):
        merged, blueprint = _resumed(merged["resume"], merged, named, options)
    else:
        if merged.get("out"):
            check_unused(merged["out"])
        if merged.get("init"):
            blueprint = _from_init(merged["init"], named, options)
        else:
            blueprint = (named or Blueprint.of(Settings.network)).with_options(options).completed()
        merged = _over(_defaults_of(blueprint, typed := merged), merged)
        if rule_options(merged.get("rules", ())).get("race_only"):
            merged["learn_race"] = True  # there is nothing else to learn
        warn_of_surprises(Settings(**merged), typed)
    settings = Settings(**merged, network=blueprint.name)
    warn_if_over_budget(settings)
    agents = (settings.init or "", settings.teacher, *settings.opponents, *settings.held_out)
    into_master = settings.out and settings.out.resolve() == Path("master").resolve()
    if into_master and any(names.split(each)[0] == "master" for each in agents):
        raise ValueError("A run in ./master would hide the master that it names. Change --out.")
    if len(settings.opponents) > settings.num_envs:
        raise ValueError("There are more --opponents than games. Raise --num-envs.")
    if settings.held_out and not settings.keep_steps:
        raise ValueError("--held-out evaluates the checkpoints that are kept. Add --keep-steps.")
    if settings.steps is None and settings.minutes is None:
        settings = replace(settings, steps=DEFAULT_STEPS)
    return settings, blueprint
