"""The agents of an evaluation: each is loaded once, and named as a run of a method."""

import hashlib
import itertools
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from spoons_env import Rules
from training._common.messages import warn
from training.agents import fit, spec
from training.agents.spec import AgentSpec, parse_agent

Settings = dict[str, Any]
_NO_PART_OF_A_METHOD = (
    *("seed", "matches", "keep_steps", "held_out", "held_out_matches"),
    *("device", "threads", "compile", "plain", "save_seconds"),
)
_object_numbers = itertools.count(1)


class Entrant(NamedTuple):
    spec: AgentSpec
    policy: Any
    method: str
    """It names what the settings have in common with other runs', and only that."""
    seed: Hashable
    """What tells it from its method's other runs. A bot or a shipped network has None."""
    run: str

    @property
    def labels(self) -> dict[str, str]:
        return {"agent": self.spec.name, "run": self.run, "method": self.method}


def _run(agent: AgentSpec, policy: Any) -> str:
    """Its name without the options that only change how it plays.

    No settings say whether two objects of unknown origin are one seed, so each is a run of its own.
    """
    if checkpoint := agent.checkpoint:
        has_options = any(checkpoint.play_options.values())
        name = checkpoint.name.rpartition("@")[0] if has_options else checkpoint.name
        return os.path.normpath(name)
    if isinstance(agent, spec.ObjectSpec) and not fit.origin_of(policy).is_known:
        return f"{agent.name} {next(_object_numbers)}"
    return agent.name


def _of_a_checkpoint(run: spec.CheckpointSpec) -> tuple[Settings, Hashable]:
    config = run.config()
    settings = {"network": config.network, **config.options}
    settings |= {k: v for k, v in config.training.items() if k not in _NO_PART_OF_A_METHOD}
    settings |= {f"@{name}": value for name, value in run.play_options.items() if value}
    if config.has_callback:
        settings["callback"] = True
    if config.finished is False:  # a step of the batch ends a little after its mark
        settings["stopped_at"] = int(float(f"{config.steps or 0:.2g}"))
    return settings, config.training.get("seed", run.folder.resolve())  # `save` is told no seed


def _described(run: AgentSpec, policy: Any) -> tuple[Settings, Hashable]:
    """Its settings, and its seed."""
    match run:
        case spec.SearchSpec():
            settings, seed = _described(run.policy, None)
            return settings | {"@search": dict(run.options) or "default"}, seed
        case spec.CheckpointSpec() if not isinstance(run, spec.ShippedSpec):
            return _of_a_checkpoint(run)
        case spec.SB3Spec():
            model: Any = policy or run.load()
            return {"agent": "sb3", "temperature": model.temperature} | model.settings, model.seed
        case spec.ClassSpec():  # its seed, and the files that it names, tell its runs apart
            files = {k: os.path.realpath(v) for k, v in run.options.items() if os.path.exists(v)}
            rest = {k: v for k, v in run.options.items() if k not in files and k != "seed"}
            return {"agent": run.path} | rest, str([run.options.get("seed"), files])
    return {"agent": run.name}, None


def _method(own: Settings, every: Sequence[Settings]) -> str:
    """Its kind, how it plays, and the settings in which it differs from others of that kind."""
    key = "network" if "network" in own else "agent"
    alike = [other for other in every if other.get(key) == own[key]]
    words = [own[key]]
    for name, value in own.items():
        if name.startswith("@") or any(other.get(name) != value for other in alike):
            listed = " ".join(map(str, value)) or "none" if isinstance(value, list) else value
            words.append(f"{name.lstrip('@')}={listed}")
    if len(every) == 1 and len(own) > 1:  # its frame may be joined to others later
        words[0] += f" {hashlib.sha256(repr(sorted(own.items())).encode()).hexdigest()[:6]}"
    return ", ".join(words)


def enter(agents: Iterable[Any], distinct: bool = False, loads: bool = True) -> list[Entrant]:
    """Runs with the same settings are one method. If `distinct`, each of its seeds counts once."""
    specs = [*map(parse_agent, agents)]
    policies = [each.load() if loads else None for each in specs]
    described = [*map(_described, specs, policies)]
    entrants: dict[Hashable, Entrant] = {}
    for each, policy, (settings, seed) in zip(specs, policies, described, strict=True):
        method = _method(settings, [own for own, _ in described])
        entrant = Entrant(each, policy, method, seed, _run(each, policy))
        first = entrants.setdefault((entrant.method, seed) if distinct else len(entrants), entrant)
        if first is not entrant:
            warn(
                f"{each.name} has the settings and the seed of {first.spec.name}, and is left out."
            )
    return [*entrants.values()]


def with_own_rules(policies: Iterable[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Add each rule that is not given as the checkpoints were trained. They must agree."""
    origins = map(fit.origin_of, fit.members(policies))
    known = [origin.rules for origin in origins if origin.rules is not None]
    rules = dict(given)
    for name in dict.fromkeys(name for own in known for name in own if name not in given):
        rules[name], *others = dict.fromkeys(own.get(name, getattr(Rules, name)) for own in known)
        if others:
            raise ValueError(
                f"These agents were trained with {name}={rules[name]} and {name}={others[0]}, and "
                f"must all play the same game. Say which, as in --rules {name}={rules[name]}."
            )
    return rules
