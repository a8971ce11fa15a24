"""Everything that exists only so that the checkpoints, runs and sweeps of earlier formats open.

The classes that they need are in `training.networks.earlier`, a path that stored files name.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from spoons_env import Batch, Rules, Step, bots
from training._common.checks import by_name, checked
from training._common.rules import rule_options
from training.agents.origin import MAX_STEPS, run_id
from training.agents.traits import traits_of

_EARLIER = "training.networks.earlier"
MOVES_WITH_ALL_OPTIONS = f"{_EARLIER}:MovesWithAllOptions"
_RETIRED_OPTIONS = {
    "player_weights": "shared",
    "critic": "public",
    "belief_weight": 0.0,
    "beliefs": False,
}
"""Options of `moves` that showed no gain, each with the value that switches it off."""
FORMAT_1_COLUMNS = (
    "steps",
    "seconds",
    "matches",
    "wins",
    "fair_wins",
    "learning_rate",
    "entropy",
    "value_loss",
    "imitation",
)
"""The columns of a log of format 1. Every later log has them too."""
IGNORING_ROUND_LIMIT = ".<ignoring_round_limit>"
"""It follows the name of a network whose hand-made features left out `max_rounds`."""
_FIRST_FORMAT_WITH_CHECKSUMS, _FIRST_FORMAT_WITH_STAMPS = 3, 5


def _without_retired_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the retired options of `moves` that are switched off."""
    return {
        name: value
        for name, value in options.items()
        if name not in _RETIRED_OPTIONS or value != _RETIRED_OPTIONS[name]
    }


def _class_in_format_2(name: Any, rules: Mapping[str, Any]) -> Any:
    """The class that has the layers and the inputs which a built-in network had then."""
    if name in ("mlp", "gru"):
        return f"{_EARLIER}:{name.upper()}"
    had_another_target = rules.get("target_score", Rules.target_score) != Rules.target_score
    if name == "moves" and had_another_target and not rules.get("race_only"):
        return f"{_EARLIER}:Moves"
    return name


def _to_format_2(config: dict[str, Any]) -> None:
    """Format 1 knew one network, whose options were also among the settings."""
    network, training = config["network"], config["training"]
    shared, hidden, beliefs = (
        checked(name, network.get(name), bool)
        for name in ("share_players", "hidden_critic", "beliefs")
    )
    options = {name: network.get(name) for name in ("width", "depth", "head_width")}
    options["player_weights"] = "shared" if shared else "separate"
    options["critic"] = "hidden" if hidden else "public"
    options["belief_weight"] = training.get("belief_weight", 0) if beliefs else 0
    options["beliefs"] = beliefs
    config["network"] = {
        "class": "moves",
        "options": options,
        "temperature": network.get("temperature"),
        "learn_race": True,  # if it did not, its weights give every spoon the same logit
    }
    config["training"] = {name: value for name, value in training.items() if name not in options}


def _to_format_3(config: dict[str, Any]) -> None:
    """A run of format 2 always had a teacher, and with `init` it cloned only the calls."""
    training = {"teacher": "expert", "optimizer": "adam", "stall_cost": 0} | config["training"]
    training.pop("win_chance", None)
    if training.get("init"):
        training["imitation_share"] = 0
    config["training"] = training
    rules = rule_options(training.get("rules", ()))
    config["network"]["class"] = _class_in_format_2(config["network"].get("class"), rules)


def _to_format_4(config: dict[str, Any]) -> None:
    """In format 3 the features ignored `max_rounds`, and any start was over the budget."""
    network = config["network"]
    rules = rule_options(config["training"].get("rules", ()))
    network["ignores_round_limit"] = bool(rules.get("max_rounds") and not rules.get("race_only"))
    network["features"] = network.get("class") in ("moves", f"{_EARLIER}:Moves")
    start = checked("init", config["training"].get("init"), str | None)
    if start and start not in bots.SHIPPED:
        steps = {"total_steps": MAX_STEPS, "planned_steps": MAX_STEPS}
        config["learned_from"] = {start: steps | {"is_known": False, "aids": [], "rewards": []}}


def _source_in_format_5(name: str, stored: object) -> dict[str, Any]:
    """Format 4 kept only the sum of a source's runs."""
    source = by_name(f"The origin of {name}", stored)
    done, planned = source.get("total_steps"), source.get("planned_steps")
    runs = {f"{name} after {done} steps": (done, planned)} if done else {}
    return {"runs": runs, "met": [name]} | source


def _to_format_5(config: dict[str, Any], folder: Path) -> None:
    """A run had no id, and said of its opponents only their names."""
    network, training = config["network"], config["training"]
    config.setdefault("run", run_id(network, training or folder.resolve()))
    if network.get("class") == "moves":
        options = checked("options", network.get("options", {}), dict[str, Any])
        network["options"] = _without_retired_options(options)
        if network["options"].keys() & _RETIRED_OPTIONS.keys():
            network["class"] = MOVES_WITH_ALL_OPTIONS
    if network.pop("ignores_round_limit", False):
        network["class"] = checked("class", network.get("class"), str) + IGNORING_ROUND_LIMIT
    sources = checked("learned_from", config.get("learned_from", {}), dict[str, Any])
    config["learned_from"] = {name: _source_in_format_5(name, sources[name]) for name in sources}
    met: set[str] = set()
    for opponent in checked("opponents", training.get("opponents", ()), tuple[str, ...]):
        name = opponent.partition("@")[0]
        is_a_bot = name in bots.NAMES or name.partition(".")[0] in bots.POOLS
        met |= traits_of(bots.make(name)) if is_a_bot else {name}
    config["met"] = sorted(met)


def _had_finished(config: Mapping[str, Any], folder: Path) -> bool | None:
    """Format 1 does not say, but its steps or its log may."""
    done = checked("steps_done", config.get("steps_done", 0), int)
    steps, minutes = config["training"].get("steps"), config["training"].get("minutes")
    if isinstance(steps, int) and (done >= steps or minutes is None):
        return done >= steps
    try:
        *_, last = csv.DictReader((folder / "progress.csv").read_text("utf-8-sig").splitlines())
        return float(last["seconds"]) >= 60 * minutes
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return None if done else False


def upgraded_config(stored: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The contents of a `config.json` of any format, in today's."""
    config = dict(stored)
    config["network"] = by_name("network", config.get("network"))
    config["training"] = by_name("training", config.get("training", {}))
    for upgrade in (_to_format_2, _to_format_3, _to_format_4)[config["format_version"] - 1 :]:
        upgrade(config)
    if config["format_version"] < 5:
        _to_format_5(config, folder)
    if not isinstance(config.get("finished"), bool):
        config["finished"] = _had_finished(config, folder)
    return config


def upgraded_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """The tensors of a `resume.safetensors` of any format, under today's names."""
    upgraded = {}
    for name, tensor in state.items():
        if name == "progress" and tensor.shape[1:] == (len(FORMAT_1_COLUMNS),):
            for place, column in enumerate(FORMAT_1_COLUMNS):
                upgraded[f"log/{place:03}/{column}"] = tensor[:, place]
        elif name.startswith("adam/"):
            upgraded["optimizer/" + name.removeprefix("adam/")] = tensor
        else:
            upgraded[name] = tensor
        if name.endswith("/targets/hands") and tensor.ndim > 1:  # format 3 kept no opponents
            nobody = tensor.new_full(tensor.shape[:2], -1).long()
            opponents = name.removesuffix("hands") + "opponents"
            upgraded[opponents] = state.get(opponents, nobody)
    return upgraded


def is_unstamped_but_own(version: int, metadata: Mapping[str, str]) -> bool:
    """Whether a tensor file that names no run is as one of that format was written."""
    if version >= _FIRST_FORMAT_WITH_STAMPS:
        return False
    return version < _FIRST_FORMAT_WITH_CHECKSUMS or "sha256" in metadata


def copies_disagree(version: int, weights: Mapping[str, Any], state: Mapping[str, Any]) -> bool:
    """Both of a run's tensor files hold the weights, so damage shows even without a checksum."""
    if version >= _FIRST_FORMAT_WITH_CHECKSUMS:
        return False
    return not all(each.equal(state.get(f"network/{name}", each)) for name, each in weights.items())


def positions_of_format_4(
    rules: Rules, seed: int, history: int, picks_spoons: bool, remembers: bool
) -> Iterator[Step]:
    """Those on which a checkpoint of that format stored its network's answers."""
    batch = Batch(8, seed, history=history, rules=rules, random_spoons=not picks_spoons)
    step = batch.reset()
    for _ in range(12):
        yield step
        for _ in range(1 if remembers else 15):
            step = batch.step(batch.suggest("expert"))


def network_in_sweep(network: str, version: int, settings: Mapping[str, Any]) -> str:
    """A resumed sweep's new trials must train the networks that its old ones did.

    `settings` are the sweep's own. Up to format 3, `moves` took its retired options.
    """
    name, at, options = network.strip().partition("@")
    if version < 3:
        name = _class_in_format_2(name, rule_options(settings.get("rules", ())))
    keys = re.findall(r"(\w+)\s*=", " ".join([options, *settings["vary"]]).replace("-", "_"))
    if version < 4 and name == "moves" and _RETIRED_OPTIONS.keys() & keys:
        name = MOVES_WITH_ALL_OPTIONS
    return name + at + options
