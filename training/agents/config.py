"""A checkpoint's `config.json`. It is read without torch."""

import importlib.metadata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors

from spoons_env import ENV_VERSION, __version__
from spoons_env.messages import brief
from training._common.checks import checked
from training._common.files import read_json, write_json
from training._common.rules import rule_options
from training.agents import migrations
from training.agents.origin import STRANGERS, Origin, Steps

FORMAT = 5
CONFIG, WEIGHTS = "config.json", "policy.safetensors"
TEMPERATURES = (0.001, 100)
SELF = "self"
"""The opponent that is the learner itself."""
Names = tuple[str, ...]
_PACKAGES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Config:
    network: str
    """A built-in network's name, or module:Class."""
    options: Mapping[str, Any]
    temperature: float
    learn_race: bool
    features: bool
    """Whether the network reads the hand-made features."""
    training: Mapping[str, Any]
    """The run's settings, as a user would give them; empty if `save` wrote the checkpoint."""
    steps: int | None
    """None only if `save` was not told."""
    finished: bool | None
    met_strangers: bool
    has_callback: bool
    learned_from: Mapping[str, Origin]
    """The run's start and its teacher, by their names in `training`, and any other source."""
    run: str
    """The run's id, which its tensor files carry too."""
    met: frozenset[str] = frozenset()
    """The traits of its opponents."""
    shortcuts: Names = ()
    """Those that its arithmetic takes, which a resumed run keeps."""
    code: str = ""
    """A hash of the user's class, by which a command is known to be the same one again."""
    format_version: int = FORMAT
    """The format that the file was written in."""

    def setting(self, name: str, kind: Any, default: Any = None) -> Any:
        return checked(f"In {CONFIG}, {name}", self.training.get(name, default), kind)

    @property
    def rules(self) -> dict[str, Any]:
        """The rules that held at all of its training tables, where they are not the usual ones."""
        rules = rule_options(self.training.get("rules", ()))
        sizes = set(self.setting("players", tuple[int, ...], ()))
        if len(sizes) == 1:
            rules["num_players"] = sizes.pop()
        if self.training.get("etiquette") and self.training.get("etiquette_share", 1) == 1:
            rules["etiquette"] = True
        return rules

    @property
    def teacher(self) -> str | None:
        """The run's teacher, if it was imitated at all."""
        training = self.training
        has_a_lesson = training.get("imitation_share", 1) or training.get("etiquette")
        if training.get("imitation", 1) and has_a_lesson:
            return self.setting("teacher", str | None)
        return None

    def origin(self, name: str, sources: Iterable[Origin]) -> Origin:
        """`sources` are the origins of what it learned from."""
        training, sources = self.training, list(sources)
        origin = Origin(
            name,
            steps=self.steps,
            finished=self.finished,
            traits=frozenset([self.run]),
            met=self.met | {STRANGERS} if self.met_strangers else self.met,
            aids=("features",) if self.features else (),
        )
        if not training:  # `save` wrote it
            origin = replace(origin, is_known=bool(sources)).including(sources)
            return origin if self.steps is None else origin.stated(self.steps, self.run)
        steps = self.steps or 0
        stalling_costs = training.get("stall_cost") and training.get("stall_share", 1)
        aids = {
            "teacher": self.teacher,
            "features": self.features,
            "shaping": stalling_costs and not self.rules.get("race_only"),
            "self-play": training.get("league") or SELF in self.setting("opponents", Names, ()),
        }
        return replace(
            origin,
            runs={self.run: Steps(steps, min(self.setting("steps", int | None) or steps, steps))},
            is_known=self.steps is not None,
            aids=tuple(aid for aid, is_used in aids.items() if is_used),
            rewards=(self.setting("reward", str, "shaped"),),
            knows_calls=bool(training.get("etiquette") and training.get("etiquette_share", 1)),
            players=self.setting("players", tuple[int, ...], ()),
            rules=self.rules,
        ).including(sources)


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def write_config(folder: Path, config: Config, all_rules: Mapping[str, Any]) -> None:
    """`all_rules` spells out every rule of the training games, for people to read."""
    document = {
        "format_version": FORMAT,
        "env_version": ENV_VERSION,
        "network": {
            "class": config.network,
            "options": config.options,
            "temperature": config.temperature,
            "learn_race": config.learn_race,
            "features": config.features,
            "code": config.code,
        },
        "run": config.run,
        "seed": config.training.get("seed"),
        "steps_done": config.steps,
        "finished": config.finished,
        "met_strangers": config.met_strangers,
        "met": sorted(config.met),
        "shortcuts": config.shortcuts,
        "has_callback": config.has_callback,
        "learned_from": {name: origin.stored() for name, origin in config.learned_from.items()},
        "rules": all_rules,
        "training": config.training,
        "versions": {"spoons": __version__} | {name: _version(name) for name in _PACKAGES},
    }
    write_json(folder / CONFIG, document)


def config_path(folder: Path) -> Path:
    if not (folder / CONFIG).is_file():
        raise ValueError(f"{folder} has no {CONFIG}. Name a folder that training.ppo wrote.")
    return folder / CONFIG


def _checked_config(document: Mapping[str, Any]) -> Config:
    network = document["network"]
    sources = checked("learned_from", document.get("learned_from", {}), dict[str, Any])
    return Config(
        network=checked("class", network.get("class"), str),
        options=checked("options", network.get("options", {}), dict[str, Any]),
        temperature=checked("temperature", network.get("temperature"), float, TEMPERATURES),
        learn_race=checked("learn_race", network.get("learn_race"), bool),
        features=checked("features", network.get("features", False), bool),
        training=document["training"],
        steps=checked("steps_done", document.get("steps_done", 0), int | None),
        finished=document["finished"],
        met_strangers=checked("met_strangers", document.get("met_strangers", False), bool),
        has_callback=bool(document.get("has_callback")),
        learned_from={name: Origin.from_stored(name, each) for name, each in sources.items()},
        code=checked("code", network.get("code", ""), str),
        shortcuts=checked("shortcuts", document.get("shortcuts", ()), Names),
        run=checked("run", document.get("run"), str),
        met=frozenset(checked("met", document.get("met"), Names)),
        format_version=document["format_version"],
    )


def read_config(folder: Path) -> Config:
    path = config_path(folder)
    document = read_json(path)
    version = document.get("format_version") if isinstance(document, dict) else None
    if type(version) is not int or not 1 <= version <= FORMAT:
        raise ValueError(
            f"{path} has format_version {brief(version)}, but this release reads 1 to {FORMAT}. "
            "Upgrade the package, or name a folder that training.ppo wrote."
        )
    if document.get("env_version") != ENV_VERSION:
        raise ValueError(
            f"{folder} was trained on {brief(document.get('env_version'))}, but this is "
            f"{ENV_VERSION}, whose rules or observations differ. Upgrade, or train it again."
        )
    try:
        return _checked_config(migrations.upgraded_config(document, folder))
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from None


def stamp_of(config: Config) -> dict[str, str]:
    """For a tensor file's metadata: the run that wrote it, and when."""
    return {"run": config.run, "steps": str(config.steps or 0)}


def steps_of_file(config: Config, path: Path) -> int | None:
    """The steps behind a tensor file of this run, or None if its weights came from elsewhere."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (OSError, safetensors.SafetensorError):  # loading it will say what is wrong
        return 0
    if "run" not in metadata:
        return 0 if migrations.is_unstamped_but_own(config.format_version, metadata) else None
    steps = metadata.get("steps", "")
    return int(steps) if metadata["run"] == config.run and steps.isdecimal() else None
