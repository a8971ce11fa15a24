"""The options of a match, and the phases that it goes through."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from spoons_env._checks import flag, one_of, whole

ENV_VERSION = "spoons-v0"
"""Names these rules and their observation. Records and checkpoints store it."""
MIN_PLAYERS = 3
MAX_PLAYERS = 8
MAX_LIMIT = 1_000_000
"""The most that `target_score`, `max_rounds` and `max_turns` may be."""


class Phase(StrEnum):
    """What the game is waiting for. Arrays hold a phase as its position in this list."""

    SHOW_KING = "show_king"
    """The dealer picks which King to show."""
    NAME_STARTER = "name_starter"
    """The dealer, having shown a King, names who starts."""
    TURN = "turn"
    """A player plays, shows or draws."""
    ANSWER = "answer"
    """A player answers a Two, or hunts for an answer."""
    TARGET = "target"
    """A King's player names who draws."""
    SUIT = "suit"
    """An Eight's player names a suit."""
    SPOONS = "spoons"
    """Everybody without a spoon picks one in secret."""
    CALL = "call"
    """With etiquette, a player calls the card just played."""
    REVERSAL = "reversal"
    """With etiquette, the player whom a Queen has passed over waits or jumps in."""
    RAZZ = "razz"
    """With etiquette, the others decide in secret whether to razz an offender."""
    OVER = "over"
    """The match has ended."""


PHASES = tuple(Phase)


@dataclass(frozen=True)
class Rules:
    """The options of a match. A value out of range raises `ValueError`."""

    num_players: int = 4
    """From 3 to 8."""
    etiquette: bool = False
    """Whether calls are the players' own actions, which others may razz."""
    reshuffle: bool = True
    """Whether the pile is shuffled when it becomes the stock, or only turned over."""
    target_score: int = 500
    """The match ends after the round in which a total reaches this."""
    max_rounds: int | None = None
    """The match also ends after this many rounds."""
    max_turns: int = 1000
    """A round that takes this many turns ends blocked."""
    race_only: bool = False
    """No cards are dealt. A round is one race, which the dealer starts and its loser scores 100."""

    def __post_init__(self) -> None:
        plain = {
            "num_players": whole("num_players", self.num_players, MIN_PLAYERS, MAX_PLAYERS),
            "etiquette": flag("etiquette", self.etiquette),
            "reshuffle": flag("reshuffle", self.reshuffle),
            "race_only": flag("race_only", self.race_only),
            "target_score": whole("target_score", self.target_score, 1, MAX_LIMIT),
            "max_turns": whole("max_turns", self.max_turns, 1, MAX_LIMIT),
        }
        if self.max_rounds is not None:
            plain["max_rounds"] = whole("max_rounds", self.max_rounds, 1, MAX_LIMIT)
        for name, value in plain.items():
            object.__setattr__(self, name, value)


RULE_NAMES = tuple(field.name for field in fields(Rules))


def rules_from(options: Mapping[str, Any]) -> Rules:
    """Rules from keywords, with a helpful error for one that is misspelt."""
    for name in options:
        one_of("A rule option", name, RULE_NAMES)
    return Rules(**options)
