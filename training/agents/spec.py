"""`AgentSpec`: an agent that a user has named. Only `parse_agent` takes a name apart.

The modules that need torch are imported where a policy is loaded, because bots need none.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spoons_env import bots
from spoons_env.bots import Policy
from spoons_env.messages import brief, suggestion
from training._common.checks import checked
from training._common.machine import is_installed, require
from training._common.messages import described, for_the_shell
from training._common.options import keywords, literal, pairs, typed_options
from training.agents import bot_calls, importing
from training.agents.config import SELF, TEMPERATURES, WEIGHTS, Config, read_config, steps_of_file
from training.agents.forgetting import forgetting
from training.agents.origin import Origin, note_load
from training.agents.traits import traits_of

NO_TEACHER = "none"
_POPULATION = (*bots.POOLS, *(member for pool in bots.POOLS.values() for member in pool))
_BOTS = (*bots.NAMES, *_POPULATION)
CALL_AT_RANDOM = ("random", "eager")
_BOT_OPTIONS = {"slip": float, "attention": float, "playouts": int}
_SB3 = "sb3:"


def is_policy(thing: object) -> bool:
    return any(callable(getattr(thing, method, None)) for method in ("act", "probabilities"))


@dataclass(frozen=True)
class AgentSpec(ABC):
    """An agent's name, once it is read. Two that mean the same agent are equal, however spelled."""

    name: str = field(compare=False)
    """The name as it was typed, which results show."""

    @property
    def stored_name(self) -> str:
        """The name for a config, by which the agent is found from any folder."""
        return self.name

    @property
    def checkpoint(self) -> "CheckpointSpec | None":
        """The checkpoint that it is, or that it searches over."""
        return None

    @abstractmethod
    def load(self) -> Policy: ...

    def origin(self) -> Origin:
        """What can be known of it without running any code."""
        return Origin(self.name, is_known=False)

    def risk(self, named_in: Path) -> str | None:
        """Why it is unsafe to load, if only a file in that folder has named it."""
        return None

    def check_trusted(self, named_in: Path, flag: str) -> None:
        """`flag` is what the user can type to vouch for it."""
        if risk := self.risk(named_in):
            raise ValueError(
                f"{named_in} names {for_the_shell(self.name)}, {risk}. If you trust it, add: {flag}"
            )


def _with_options(name: str, options: Mapping[str, Any]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in options.items() if value is not None)
    return f"{name}@{listed}" if listed else name


@dataclass(frozen=True)
class SelfSpec(AgentSpec):
    """The learner, as its own opponent."""

    def load(self) -> Policy:
        raise ValueError(f"{SELF} is the learner of a run, and cannot be loaded.")


@dataclass(frozen=True)
class BotSpec(AgentSpec):
    """A rule bot, a pool of the population, or one of its members."""

    bot: str
    options: Mapping[str, float] = field(default_factory=dict, hash=False)

    def with_manners(self, slip: float | None, attention: float | None) -> "BotSpec":
        """Its own options come first, and the population keeps its own manners."""
        if self.bot in _POPULATION:
            return self
        manners: dict[str, Any] = {"slip": slip, "attention": attention}
        return replace(self, options=manners | dict(self.options))

    def load(self) -> Policy:
        bot = bots.make(self.bot, **self.options)  # type: ignore[arg-type]
        bot.name = self.name
        bot.origin = self.origin()
        return bot

    def origin(self) -> Origin:
        knows_calls = self.bot not in CALL_AT_RANDOM or self.options.get("slip") is not None
        return Origin(self.name, traits=traits_of(bots.make(self.bot)), knows_calls=knows_calls)


@dataclass(frozen=True)
class CheckpointSpec(AgentSpec):
    """A checkpoint's folder, which may have gone since a run's config named it."""

    folder: Path
    temperature: float | None = None
    forget: str | None = None

    @property
    def play_options(self) -> dict[str, Any]:
        return {"temperature": self.temperature, "forget": self.forget}

    @property
    def stored_name(self) -> str:
        return _with_options(str(self.folder), self.play_options)

    @property
    def checkpoint(self) -> "CheckpointSpec":
        return self

    def config(self) -> Config:
        if self.folder.is_dir():
            return read_config(self.folder)
        name = brief(self.name)
        if self.folder.is_file():
            raise ValueError(f"{name} is a file. Name a checkpoint's folder, or sb3:model.zip.")
        if os.sep in self.name or "/" in self.name:
            raise ValueError(f"There is no folder {name}. Check the checkpoint's path.")
        listed = ", ".join([*bots.NAMES, *bots.SHIPPED, *bots.POOLS])
        raise ValueError(
            f"{name} is not an agent.{suggestion(self.name, [*_BOTS, *bots.SHIPPED])} Name one of "
            f"{listed}, a checkpoint's folder, module:Class or sb3:model.zip."
        )

    def load(self) -> Policy:
        policy = self._network(self.config())
        policy.temperature = self.temperature or policy.temperature
        policy.origin = origin = self.origin()
        policy.needs_usual_cards = origin.needs_usual_cards
        note_load(origin)
        return forgetting(policy) if self.forget else policy

    def _network(self, config: Config) -> Any:
        require("train", "torch")
        from training.agents.checkpoints import load_policy

        return load_policy(self.folder, config, self.name)

    def origin(self) -> Origin:
        config = self.config()
        steps = steps_of_file(config, self.folder / WEIGHTS)
        if steps and config.training:  # the weights may be of a later save than the config
            config = replace(config, steps=max(steps, config.steps or 0))
        origin = config.origin(self.name, sources_of(config).values())
        # Runs of format 4 and before know their opponents only by this name.
        origin = replace(origin, traits=origin.traits | {self.stored_name.partition("@")[0]})
        return origin.of_other_weights() if steps is None else origin

    def risk(self, named_in: Path) -> None:
        from training.agents.network_spec import NetworkSpec

        NetworkSpec.named(self.config().network, named_in)  # which refuses any other class


@dataclass(frozen=True)
class ShippedSpec(CheckpointSpec):
    """A network that comes with the package."""

    @property
    def stored_name(self) -> str:
        return _with_options(self.folder.name, self.play_options)

    def _network(self, config: Config) -> Any:
        if is_installed("torch"):
            return super()._network(config)
        policy = bots.make(self.folder.name)  # which plays the same, but has no `.network`
        policy.name = self.name
        return policy

    def origin(self) -> Origin:
        return replace(super().origin(), finished=True, rules=None, needs_usual_cards=True)


@dataclass(frozen=True)
class ClassSpec(AgentSpec):
    """A user's class with its keywords, or a policy that a module has made."""

    path: str
    options: Mapping[str, str] = field(hash=False)
    """As text, because the class's annotations say how to read them."""

    def load(self) -> Policy:
        found, path = importing.find(self.path), brief(self.path)
        is_made = isinstance(found, bots.Pool) or (is_policy(found) and not isinstance(found, type))
        if is_made and not self.options:
            return found
        if not callable(found):
            raise ValueError(f"{path} is not a class. Write module:Class.")
        if not is_policy(found) and hasattr(found, "state_size"):
            raise ValueError(f"{path} is a network. Train it, and name the run's folder.")
        options = keywords(self.path, found, typed_options(found, self.options))
        try:
            policy = found(**options)
        except (Exception, SystemExit) as error:
            message = f"Could not load {path}: {described(error)}"
            if isinstance(error, TypeError):
                message += ". Give any arguments that the class needs as module:Class@key=value."
            raise ValueError(message) from error
        if not (is_policy(policy) or isinstance(policy, str | bots.Pool)):
            raise ValueError(
                f"{path} is not a policy. It needs act(view, rng) or probabilities(choices)."
            )
        return policy

    def risk(self, named_in: Path) -> str | None:
        found = importing.find(self.path, named_in)
        is_policy_class = isinstance(found, type) and is_policy(found)
        is_made = is_policy(found) and not self.options  # and so it is not called
        if is_policy_class or is_made or isinstance(found, bots.Pool):
            return None
        return "which is not a class with a policy's methods"


@dataclass(frozen=True)
class ObjectSpec(AgentSpec):
    """A policy that was given as an object."""

    text: str
    """Python that builds it, if it is made of rule bots. Otherwise its name, in angle brackets."""
    policy: Policy | None = field(compare=False)
    """None if only a run's config has named it."""

    @property
    def can_be_named(self) -> bool:
        return not self.text.startswith("<")

    @property
    def stored_name(self) -> str:
        return self.text

    def load(self) -> Policy:
        if self.policy is None:
            raise ValueError(
                f"{self.text} was given to the run as an object. Resume it from Python, and give "
                "that object again, as in train(resume=..., opponents=...) or task=..."
            )
        return self.policy


@dataclass(frozen=True)
class SB3Spec(AgentSpec):
    """A model that stock `MaskablePPO` saved."""

    path: Path
    temperature: float | None

    @property
    def stored_name(self) -> str:
        return _with_options(f"{_SB3}{self.path}", {"temperature": self.temperature})

    def load(self) -> Policy:
        require("train", "sb3_contrib")
        from training.agents.sb3 import SB3Policy

        return SB3Policy(self.path, self.name, self.temperature)

    def risk(self, named_in: Path) -> str:
        return "which would be unpickled, and so could run any code"


@dataclass(frozen=True)
class SearchSpec(AgentSpec):
    """A search over a network."""

    policy: AgentSpec
    options: Mapping[str, Any] = field(hash=False)

    @property
    def stored_name(self) -> str:
        return _with_options("search", {"policy": self.policy.stored_name, **self.options})

    @property
    def checkpoint(self) -> CheckpointSpec | None:
        return self.policy.checkpoint

    def load(self) -> Policy:
        from training.agents.search import Search

        search = Search(self.policy.load(), **self.options)
        search.name = self.name
        search.origin = self.origin()
        search.needs_usual_cards = search.origin.needs_usual_cards
        return search

    def origin(self) -> Origin:
        origin = replace(self.policy.origin(), name=self.name)
        if self.options.get("rivals", SELF) == SELF:  # the default, `expert`, adds nothing either
            return origin
        rivals = parse_agent(self.options["rivals"]).origin()
        needs_usual_cards = origin.needs_usual_cards or rivals.needs_usual_cards
        return replace(origin.including([rivals]), needs_usual_cards=needs_usual_cards)

    def risk(self, named_in: Path) -> str | None:
        return self.policy.risk(named_in)


def sources_of(config: Config) -> dict[str, Origin]:
    """The origins of a run's start, its teacher and any other source, by name.

    Where the config has no record, only a built-in agent is sure to be what it was then.
    """
    sources = dict(config.learned_from)
    for name in filter(None, [config.setting("init", str | None), config.teacher]):
        if name in sources:
            continue
        spec = parse_agent(name)
        is_built_in = isinstance(spec.checkpoint or spec, BotSpec | ShippedSpec)
        sources[name] = spec.origin() if is_built_in else Origin(name, is_known=False)
    return sources


def _numbers(text: str, words: Mapping[str, str], kinds: Mapping[str, type]) -> dict[str, Any]:
    options = {}
    for key, word in words.items():
        if key not in kinds:
            raise ValueError(
                f"In {brief(text)}, there is no option {brief(key)}.{suggestion(key, kinds)} "
                f"It takes {', '.join(kinds)}."
            )
        number = literal(word)
        if type(number) not in (int, float):
            raise ValueError(f"In {brief(text)}, give {key} a number, as in {key}=1.")
        options[key] = checked(key, number, kinds[key])
    return options


def _play_options(text: str, listed: str) -> dict[str, Any]:
    """The options that any trained agent takes."""
    options = pairs([listed])
    forget = options.pop("forget", None)
    if forget not in (None, "round"):
        raise ValueError(f"In {brief(text)}, write forget=round, or leave it out.")
    kinds = {"temperature": float, "forget": str}
    given = _numbers(text, options, kinds).get("temperature")
    return {
        "temperature": checked("temperature", given, float | None, TEMPERATURES),
        "forget": forget,
    }


def _path_and_options(text: str) -> tuple[Path, dict[str, Any]]:
    """The path is made absolute. It may have an @ of its own."""
    before, _, listed = text.rpartition("@")
    whole, without_options = os.path.expanduser(text), os.path.expanduser(before)
    if os.path.exists(whole) or not os.path.exists(without_options):
        return Path(os.path.abspath(whole)), {}
    return Path(os.path.abspath(without_options)), _play_options(text, listed)


def _parse_search(text: str, options: dict[str, str]) -> SearchSpec:
    from training.agents.search import Search

    policy = parse_agent(options.pop("policy"))
    return SearchSpec(text, policy, keywords("search", Search, typed_options(Search, options)))


def spelled(folder: os.PathLike[str]) -> str:
    """A folder as text, with ./ before it if it would be read as anything else."""
    text = os.fspath(folder)
    head = text.partition("@")[0]
    is_a_name = head in _BOTS or head in bots.SHIPPED or text.lower() in (SELF, NO_TEACHER)
    if not os.path.isabs(text) and (is_a_name or ":" in text or text.startswith("-")):
        return os.path.join(os.curdir, text)
    return text


def _given_as_an_object(agent: Any) -> ObjectSpec:
    if isinstance(agent, type):
        raise ValueError(f"{agent.__name__} is a class. Pass an instance: {agent.__name__}().")
    if not is_policy(agent) and hasattr(agent, "state_size"):
        from training.agents.own_networks import live_policy

        agent = live_policy(agent)
    if not (is_policy(agent) or isinstance(agent, bots.Pool)):
        raise ValueError(
            f"{brief(agent)} is not a policy. Give an agent's name, or an object with "
            "act(view, rng) or probabilities(choices)."
        )
    name = bots.policy_name(agent)
    return ObjectSpec(name, bot_calls.written(agent) or f"<{name}>", agent)


def parse_agent(agent: object) -> AgentSpec:
    """Read an agent's name, as `load` describes it. It runs none of the user's code."""
    if isinstance(agent, AgentSpec):
        return agent
    if isinstance(agent, os.PathLike):
        text = spelled(agent)
        folder, options = _path_and_options(text)
        if not folder.is_dir():
            raise ValueError(f"{brief(text)} is not a folder. Check the checkpoint's path.")
        return CheckpointSpec(text, folder, **options)
    if not (isinstance(agent, str) and agent):
        return _given_as_an_object(agent)
    if agent.startswith(bot_calls.PREFIXES):
        return _given_as_an_object(bot_calls.read(agent))
    if agent.startswith("<") and agent.endswith(">"):
        return ObjectSpec(agent[1:-1], agent, None)

    head, _, listed = agent.partition("@")
    if head in bots.SHIPPED:
        return ShippedSpec(agent, bots.SHIPPED[head], **_play_options(agent, listed))
    if head == "search" and "policy" in pairs([listed]):
        return _parse_search(agent, pairs([listed]))
    if head in _BOTS:
        return BotSpec(agent, head, _numbers(agent, pairs([listed]), _BOT_OPTIONS))
    if head.startswith(_SB3):
        path, options = _path_and_options(agent.removeprefix(_SB3))
        return SB3Spec(agent, path, options.get("temperature"))  # it has no memory to forget
    if re.fullmatch(importing.PATH, head):
        return ClassSpec(agent, head, pairs([listed]))
    folder, options = _path_and_options(agent)
    return CheckpointSpec(agent, folder, **options)


def parse_opponent(agent: object) -> AgentSpec:
    """In training, an opponent may also be the learner itself."""
    return SelfSpec(SELF) if agent == SELF else parse_agent(agent)


def load(spec: str | os.PathLike[str]) -> Policy:
    """The policy for a bot's name, a shipped checkpoint's name, a checkpoint's folder,
    `module:Class`, or `sb3:model.zip`, which unpickles and so is only for files that you trust.

    Options follow an @, as in `search@playouts=8192`, `search@policy=master`,
    `champion@temperature=1` or `mine:Mine@depth=2,careful=true`. A built-in name always means the
    built-in agent, and a `Path` always a folder.

    `AGENT@forget=round` clears a trained agent's memory at each deal, which shows what that memory
    is worth. A rule bot's `repr`, such as `bots.Member("hoarder", "last")`, names it too.
    """
    return parse_agent(spec).load()
