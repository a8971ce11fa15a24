"""The options of a match, and the phases that it goes through."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from spoons_env._checks import flag, one_of, whole
from spoons_env.house import ALL_POWERS, FULL_DECK, cards_of, checked_deck, checked_powers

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


def usual_hand_size(num_players: int) -> int:
    """7 cards at a table of 3 or 4, 6 at 5 or 6, and 5 at 7 or 8."""
    return 7 - (num_players - 3) // 2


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
    powers: str = ALL_POWERS
    """The ranks that have their powers. The others are plain cards, which keep their points."""
    hand_size: int | None = None
    """The cards dealt to each player; by default 7, 6 or 5, by the table's size."""
    deck: str = FULL_DECK
    """Its ranks, its suits, and 1 or 2 copies of each card, as in "345J/CH/1"."""

    def __post_init__(self) -> None:
        plain = {
            "num_players": whole("num_players", self.num_players, MIN_PLAYERS, MAX_PLAYERS),
            "etiquette": flag("etiquette", self.etiquette),
            "reshuffle": flag("reshuffle", self.reshuffle),
            "race_only": flag("race_only", self.race_only),
            "target_score": whole("target_score", self.target_score, 1, MAX_LIMIT),
            "max_turns": whole("max_turns", self.max_turns, 1, MAX_LIMIT),
            "powers": self.powers if self.powers is ALL_POWERS else checked_powers(self.powers),
            "deck": self.deck if self.deck is FULL_DECK else checked_deck(self.deck),
        }
        if self.hand_size is not None:
            plain["hand_size"] = whole("hand_size", self.hand_size, 1, cards_of(FULL_DECK).size)
        if self.max_rounds is not None:
            plain["max_rounds"] = whole("max_rounds", self.max_rounds, 1, MAX_LIMIT)
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.race_only and self.house_rules:
            raise ValueError(f"With race_only no cards are dealt. Leave out {self.house_rules[0]}.")
        if (needed := self.num_players * self.cards_dealt + 1) > (size := cards_of(self.deck).size):
            raise ValueError(
                f"Dealing {self.num_players} hands of {self.cards_dealt} and a top card takes "
                f"{needed} cards, but the deck {self.deck} has {size}. Use a larger deck, a "
                "smaller hand_size or fewer players."
            )

    @property
    def cards_dealt(self) -> int:
        """How many cards each player is dealt."""
        return self.hand_size or usual_hand_size(self.num_players)

    @property
    def house_rules(self) -> tuple[str, ...]:
        """Which of `powers`, `hand_size` and `deck` are not at their defaults."""
        return tuple(name for name in HOUSE_RULES if getattr(self, name) != getattr(Rules, name))


RULE_NAMES = tuple(field.name for field in fields(Rules))
HOUSE_RULES = ("powers", "hand_size", "deck")


def rules_from(options: Mapping[str, Any]) -> Rules:
    """Rules from keywords, with a helpful error for one that is misspelt."""
    for name in options:
        one_of("A rule option", name, RULE_NAMES)
    return Rules(**options)
