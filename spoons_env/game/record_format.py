"""The format of a record: a match as JSON-ready data, and back."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple

from spoons_env import actions
from spoons_env._checks import MAX_SEED, keyed, listed, whole
from spoons_env.game.setups import SetUp
from spoons_env.messages import brief
from spoons_env.rules import ENV_VERSION, RULE_NAMES, Rules

VERSION = 4
MAX_NAME = 200
_MAX_MOVES = 10**9


class Labels(NamedTuple):
    """What a record tells of a match besides its play. None stands for what is not known."""

    names: tuple[str, ...] = ()
    visitor: str | None = None
    started: str | None = None
    hints: tuple[int, ...] | None = None


_KEYS = ("version", "env", "rules", "seed", "setup", *Labels._fields, "actions")


def checked_names(given: object, rules: Rules) -> tuple[str, ...]:
    """Check the players' names. A long one keeps its end, where a path says the most."""
    names = listed("names", given)
    if len(names) not in (0, rules.num_players) or not all(isinstance(n, str) for n in names):
        raise ValueError(
            f"names must be {rules.num_players} texts, one for each seat, not {brief(given)}."
        )
    return tuple(name[-MAX_NAME:] for name in names)


def encode(
    rules: Rules, seed: int, set_up: SetUp, labels: Labels, moves: Iterable[tuple[int, int]]
) -> dict[str, Any]:
    known = labels._asdict()
    if not labels.names:
        del known["names"]
    head = {
        "version": VERSION,
        "env": ENV_VERSION,
        "rules": asdict(rules),
        "seed": seed,
        "setup": set_up.parts,
        **{key: value for key, value in known.items() if value is not None},
    }
    played = [[seat, actions.describe(action)] for seat, action in moves]
    return json.loads(json.dumps(head)) | {"actions": played}  # a copy, with lists for tuples


def decode(record: object) -> tuple[Rules, int, SetUp, Labels, Iterator[tuple[int, int]]]:
    """Check a record. Its moves are read lazily, so that the first faulty one is reported."""
    # The version comes first, as a later one may have keys that this one lacks.
    if isinstance(record, Mapping):
        for key, version in record.items():
            if str(key).strip().lower() == "version" and (
                type(version) is not int or not 1 <= version <= VERSION
            ):
                raise ValueError(
                    f"The record has format version {brief(version)}, but this release reads "
                    f"versions 1 to {VERSION}. Upgrade the package, or correct the record."
                )
    parts = keyed("the record", record, _KEYS)
    for key in ("version", "seed", "actions"):
        if key not in parts:
            raise ValueError(f"The record has no {key!r}. Add it, or save the game again.")
    if str(parts.get("env", ENV_VERSION)).strip().lower() != ENV_VERSION:
        raise ValueError(
            f"The record is of {brief(parts['env'])}, but this release plays {ENV_VERSION}. "
            "Upgrade the package."
        )
    rules = Rules(**keyed("the record's rules", parts.get("rules", {}), RULE_NAMES))
    seed = whole("The record's seed", parts["seed"], 0, MAX_SEED)
    set_up = SetUp.checked(rules, parts.get("setup", {}))
    labels = _decode_labels(parts, rules)
    moves = _decode_moves(listed("The record's actions", parts["actions"]), rules)
    return rules, seed, set_up, labels, moves


def _decode_labels(parts: Mapping[str, Any], rules: Rules) -> Labels:
    visitor, started, hints = parts.get("visitor"), parts.get("started"), parts.get("hints")
    if visitor is not None and not (isinstance(visitor, str) and 0 < len(visitor) <= MAX_NAME):
        raise ValueError(
            f"The record's visitor must be a text of 1 to {MAX_NAME} letters, not {brief(visitor)}."
        )
    if started is not None:
        try:
            started = datetime.fromisoformat(started).isoformat()
        except (TypeError, ValueError):
            raise ValueError(
                "The record's started must be a time, as in 2027-01-31T09:30:00+00:00, "
                f"not {brief(started)}."
            ) from None
    if hints is not None:
        numbers = listed("The record's hints", hints)
        hints = tuple(whole("A hinted move's number", each, 0, _MAX_MOVES) for each in numbers)
    return Labels(checked_names(parts.get("names") or (), rules), visitor, started, hints)


def _decode_moves(moves: list[Any], rules: Rules) -> Iterator[tuple[int, int]]:
    for number, move in enumerate(moves, 1):
        try:
            yield _decode_move(move, rules)
        except ValueError as error:
            raise ValueError(f"Move {number} of the record: {error}") from None


def _decode_move(move: object, rules: Rules) -> tuple[int, int]:
    if not isinstance(move, list | tuple) or len(move) != 2:
        raise ValueError(f'{brief(move)} is not a seat and an action, as in [0, "play TH"].')
    seat, action = move
    action = actions.parse(action) if isinstance(action, str) else actions.checked(action)
    return whole("The seat", seat, 0, rules.num_players - 1), action
