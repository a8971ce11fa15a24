"""From what the user gave to a run's whole settings, checked before any work starts.

Later sources win: our defaults, the network's, the task's, the TOML file, and then the flags.
"""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from spoons_env.tasks import TASKS
from training._cli.checks import by_name, checked, checked_fields
from training._cli.files import check_input, check_unused
from training._cli.messages import as_flag, for_the_shell, quoted, warn
from training._cli.rules import fold_rules, rule_options
from training.agents import checkpoints, names
from training.agents.specs import NetworkSpec
from training.learner.settings import DEFAULT_STEPS, SELF, Settings

_NOT_STORED = ("out", "resume", "config", "network", "drop_callback")
_FREE_ON_RESUME = {"steps", "minutes", "matches", "resume", "drop_callback"}
_FREE_ON_RESUME |= vars(Settings.GROUPS["machine"]()).keys()
_LENGTHS = {"steps": None, "minutes": None}
Given = dict[str, Any]
_FOR_A_SPARSE_REWARD = {"gae_lambda": 0.95}
# These are the learner's own choices, and so a user may give others.
_FOR_A_TASK: dict[str, Given] = {
    "strangers": {"learn_race": True},
    # Few games give each a long stretch of races in a rollout, for a memory to learn from.
    "race": {
        "reward": "points",
        "learn_race": True,
        "teacher": None,
        "num_envs": 256,
        "rollout": 8192,
        "learning_rate": 8e-3,
        "race_entropy": 0.02,
    },
}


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
    if str(given.get("teacher", "")).lower() == "none":  # TOML has no other way to say it
        given["teacher"] = None
    for name in given.keys() & {"init", "teacher"}:
        given[name] = given[name] and names.absolute(given[name])
    for name in given.keys() & {"opponents", "held_out"}:
        given[name] = tuple(each if each == SELF else names.absolute(each) for each in given[name])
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


def _of_task(name: str, given: Given) -> Given:
    """What the task sets. A flag that would make it another task is refused."""
    task = TASKS[name]
    fixed = {"players": task.players, "opponents": (task.opponents,), "etiquette": False}
    fixed |= {"etiquette_share": 1.0, "slip": None, "attention": None}
    fixed |= fold_rules({"rules": task.rules})
    for setting, value in fixed.items():
        if given.get(setting, value) != value:
            raise ValueError(
                f"--task {name} fixes {as_flag(setting)}. Leave out one of the two flags."
            )
    return {"steps": task.steps, "matches": 0} | _FOR_A_TASK.get(name, {}) | fixed


def _of_init(init: str, named: NetworkSpec | None) -> tuple[NetworkSpec, Given]:
    """The checkpoint's network, and the settings under which it plays as it did."""
    folder = names.checkpoint_folder(init)
    if folder is None:
        raise ValueError(f"--init takes a checkpoint's name or folder, not {quoted(init)}.")
    spec = checkpoints.read_spec(folder)
    if named and named.kind is not spec.kind:
        raise ValueError(f"{init} is a {spec.name} network, not {named.name}. Drop --network.")
    weights = checkpoints.read_tensors(folder / checkpoints.WEIGHTS)
    for name, value in named.options.items() if named else ():
        if (changed := spec.with_options({name: value})).with_weights(weights):
            spec = changed
        else:
            kept = spec.options.get(name)
            warn(f"{name}={value} is ignored: the weights of {init} need {name}={kept}.")
    policy = names.load(init)
    play = {"temperature": policy.temperature, "learn_race": not policy.random_spoons}  # type: ignore[union-attr]
    return spec, play | {"imitation_share": 0}


def _new_run(given: Given, named: NetworkSpec | None) -> tuple[Given, NetworkSpec]:
    if given.get("out"):
        check_unused(given["out"])
    if given.get("init"):
        spec, of_init = _of_init(given["init"], named)
    else:
        spec, of_init = (named or NetworkSpec.of(Settings.network)).completed(), {}
    of_network = _checked_in(f"the defaults of {spec.name}", spec.kind.defaults, _NOT_STORED)
    of_task = _of_task(given["task"], given) if given.get("task") else {}
    layers = [of_network, of_init, of_task, given]
    if functools.reduce(_over, layers).get("reward") == "win":
        # A network's own values stand only if they were chosen for this reward.
        layers.insert(int(of_network.get("reward") != "win"), _FOR_A_SPARSE_REWARD)
    return functools.reduce(_over, layers), spec


def _resumed_run(given: Given, named: NetworkSpec | None) -> tuple[Given, NetworkSpec]:
    folder = given["resume"]
    written = checkpoints.read_config(folder)["training"]
    saved = _checked_in(folder / checkpoints.CONFIG, written, _NOT_STORED)
    settings, spec = Settings(**saved, out=folder), checkpoints.read_spec(folder)
    changed = [k for k in given if k not in _FREE_ON_RESUME and given[k] != getattr(settings, k)]
    if named and not (named.kind is spec.kind and named.options.items() <= spec.options.items()):
        changed.append("network")
    for name in changed:
        raise ValueError(
            f"A resumed run keeps its own {as_flag(name)}. Leave the flag out, "
            "or start a new run from its weights with --init."
        )
    agents = {"opponents": settings.opponents, "held_out": settings.held_out}
    for name, own in (agents | {"teacher": (settings.teacher or "",)}).items():
        for agent in () if name in given else own:
            names.vet(agent, folder, for_the_shell(as_flag(name), *own))
    return _over(saved, given), spec


def _warn_of_surprises(settings: Settings, given: Given) -> None:
    needs = {
        "--etiquette": (settings.etiquette, "etiquette_share slip attention"),
        "--learn-race": (settings.picks_spoons, "race_entropy"),
        "a --stall-cost": (settings.stall_cost, "stall_share"),
        "--held-out": (settings.held_out, "held_out_matches"),
        "a --teacher": (settings.teacher, "imitation imitation_share"),
        "--imitation and --imitation-share above 0": (settings.imitates, "teacher"),
    }
    for need, (is_met, idle) in needs.items():
        for name in () if is_met or settings.resume else idle.split():
            if given.get(name):
                warn(f"{as_flag(name)} is ignored: it needs {need}.")
    met = {names.split(each)[0] for each in settings.opponents}
    for name in settings.held_out:
        if names.split(name)[0] in met | ({settings.teacher} if settings.imitates else set()):
            warn(f"{name} is not held out: the run also trains with it.")
    if settings.task:
        budget = TASKS[settings.task].steps
        if settings.minutes or settings.init or (settings.steps or 0) > budget:
            warn(
                f"The budget of {settings.task} is {budget:,} steps from nothing. "
                "The score of a run that has more cannot be compared with others."
            )


def resolve(given: Mapping[str, Any]) -> tuple[Settings, NetworkSpec]:
    """The settings and the network of a new run, or those of the run to resume."""
    flags = check(given)
    in_file = _from_toml(flags["config"]) if flags.get("config") else {}
    if flags.get("resume"):
        in_file.pop("out", None)
    typed = {k: v for k, v in _over(in_file, flags).items() if k != "config"}
    named = NetworkSpec.of(typed.pop("network")) if "network" in typed else None
    merged, spec = (_resumed_run if typed.get("resume") else _new_run)(typed, named)
    if not (merged.get("steps") or merged.get("minutes")):
        merged["steps"] = DEFAULT_STEPS
    settings = Settings(**merged, network=spec.name)
    _ = settings.largest_table  # which refuses a deck that is too small
    if settings.held_out and not settings.keeps_every:
        raise ValueError("--held-out evaluates the checkpoints that are kept. Add --keep-steps.")
    _warn_of_surprises(settings, typed)
    return settings, spec
