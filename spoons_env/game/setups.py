"""A first round laid out by the user."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spoons_env._checks import keyed, listed, whole
from spoons_env.cards import NAMES, card_id, card_name
from spoons_env.engine import entry
from spoons_env.engine.dealing import TO_PILE, TO_STOCK
from spoons_env.engine.state import DECK, GAME, deck_counts
from spoons_env.house import cards_of
from spoons_env.rules import Rules

SETUP_KEYS = ("dealer", "hands", "discard", "stock", "scores")


def _cards(name: str, value: object, at_least: int) -> list[str]:
    cards = listed(name, value)
    if not at_least <= len(cards) <= DECK:
        raise ValueError(f"{name} must have from {at_least} to {DECK} cards, not {len(cards)}.")
    try:
        return [card_name(card) for card in cards]
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from None


def _one_a_seat(name: str, value: object, rules: Rules) -> list[Any]:
    items = listed(name, value)
    if len(items) != rules.num_players:
        raise ValueError(
            f"{name} has {len(items)} entries for {rules.num_players} players. "
            "Give one for each seat, or change num_players."
        )
    return items


@dataclass(frozen=True)
class SetUp:
    """A valid set-up, with the cards under their usual names. Build it with `SetUp.checked`."""

    parts: dict[str, Any]

    @classmethod
    def checked(cls, rules: Rules, given: Mapping[str, Any]) -> "SetUp":
        parts = {k: v for k, v in keyed("the set-up", given, SETUP_KEYS).items() if v is not None}
        if rules.race_only and parts.keys() & {"hands", "discard", "stock"}:
            raise ValueError("With race_only no cards are dealt. Set up only dealer and scores.")
        if "dealer" in parts:
            parts["dealer"] = whole("dealer", parts["dealer"], 0, rules.num_players - 1)
        if "scores" in parts:
            parts["scores"] = [
                whole("Each of scores, to be below target_score,", score, 0, rules.target_score - 1)
                for score in _one_a_seat("scores", parts["scores"], rules)
            ]
        if "hands" in parts:
            hands = _one_a_seat("hands", parts["hands"], rules)
            parts["hands"] = [_cards(f"hands[{i}]", hand, 1) for i, hand in enumerate(hands)]
        for name, at_least in (("discard", 1), ("stock", 0)):
            if name in parts:
                parts[name] = _cards(name, parts[name], at_least)
        set_up = cls(parts)
        set_up._check_the_deck(rules)
        return set_up

    def _placed(self) -> list[tuple[int, int]]:
        places = [
            *enumerate(self.parts.get("hands", [])),
            (TO_PILE, self.parts.get("discard", [])),
            (TO_STOCK, self.parts.get("stock", [])[::-1]),
        ]
        return [(where, card_id(card)) for where, cards in places for card in cards]

    def _check_the_deck(self, rules: Rules) -> None:
        named = Counter(card for _, card in self._placed())
        deck = cards_of(rules.deck)
        for card, copies in named.items():
            most = deck.copies if card in deck.cards else 0
            if copies > most:
                raise ValueError(
                    f"{NAMES[card]} is named {copies} times, but the deck has "
                    f"{('none', 'only one', 'only two')[most]}. Use another card."
                )
        needed = 0 if "hands" in self.parts else rules.num_players * rules.cards_dealt
        if "discard" not in self.parts:
            needed += 1
        if named.total() + needed > deck.size:
            raise ValueError(
                f"The set-up leaves {deck.size - named.total()} cards, but dealing the rest takes "
                f"{needed}. Name fewer cards, or give the hands and the discard too."
            )

    def start(self, game: np.ndarray, journal: np.ndarray, seed: int) -> None:
        """Begin a match in the engine's state `game`."""
        if not self.parts:
            entry.start(game, journal, np.uint64(seed))
            return
        placed = np.array(self._placed(), np.int64).reshape(-1, 2)
        in_deck = deck_counts(game.view(GAME)["public"]["rules"])[0]
        _, named = placed.T
        unnamed = np.repeat(
            np.arange(len(NAMES)), in_deck - np.bincount(named, minlength=len(NAMES))
        )
        scores = np.array(self.parts.get("scores", []), np.int64)
        dealer = self.parts.get("dealer", -1)
        entry.start_set_up(game, journal, np.uint64(seed), dealer, scores, placed, unnamed)


NO_SET_UP = SetUp({})
