"""The rules of each game in a batch."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from spoons_env._checks import listed, whole
from spoons_env.batch.step.buffers import MAX_TABLE_SIZES
from spoons_env.engine.state import GAME, new_games
from spoons_env.game import Game, View
from spoons_env.game.setups import SetUp
from spoons_env.messages import brief
from spoons_env.rules import Rules, rules_from


class Rulebook:
    """`rules` is for all games, or a list with one for each. `options` override its fields."""

    def __init__(self, count: int, rules: object, options: Mapping[str, Any]) -> None:
        rules = Rules() if rules is None else rules
        given = list(rules) if isinstance(rules, list | tuple) and len(rules) == count else [rules]
        if not all(isinstance(each, Rules) for each in given):
            raise ValueError(
                f"rules must be like Rules(max_rounds=1), or a list with one for each of the "
                f"{count} games, not {brief(rules)}."
            )
        self.drawn_sizes: list[int] = []
        """If there are any, each episode draws its table's size from them."""
        if "num_players" in options:
            sizes = options["num_players"]
            sizes = listed("num_players", sizes) if np.ndim(np.array(sizes, object)) else [sizes]
            whole("The number of table sizes in num_players", len(sizes), 1, MAX_TABLE_SIZES)
            self.drawn_sizes = [Rules(size).num_players for size in sizes]
            options = {**options, "num_players": max(self.drawn_sizes)}
        numbers = {each: number for number, each in enumerate(dict.fromkeys(given))}
        self._kinds = [rules_from(asdict(each) | dict(options)) for each in numbers]  # type: ignore[call-overload]
        self._kind_of = np.resize([numbers[each] for each in given], count)
        self.sizes = np.array([kind.num_players for kind in self._kinds])[self._kind_of]
        """The most seats that each game can have."""
        self.possible = dict.fromkeys(r for kind in self._kinds for r in self._variants(kind))

    def taken(self, rows: np.ndarray) -> "Rulebook":
        twin = copy.copy(self)
        twin._kind_of, twin.sizes = self._kind_of[rows], self.sizes[rows]
        return twin

    def new_games(self) -> np.ndarray:
        games = np.concatenate([new_games(kind) for kind in self._kinds])
        return games.reshape(-1, GAME.itemsize)[self._kind_of].ravel()

    def _variants(self, kind: Rules) -> list[Rules]:
        return [replace(kind, num_players=size) for size in self.drawn_sizes] or [kind]

    def checked_set_up(self, options: Mapping[str, Any]) -> SetUp:
        set_ups = [SetUp.checked(rules, options) for rules in self.possible]
        if set_ups[0].parts and len(set_ups) > 1:
            raise ValueError("A set-up needs one table size. Give num_players as one number.")
        return set_ups[0]

    def checked_starts(self, given: object) -> list[tuple[Game | View, np.ndarray]]:
        """Take one position, or one for each game. Return each different one with its rows."""
        count = len(self._kind_of)
        if not isinstance(given, list | tuple):
            found = [(given, np.arange(count))]
        elif len(given) == count:
            rows: dict[int, list[int]] = {}
            for row, start in enumerate(given):
                rows.setdefault(id(start), []).append(row)
            found = [(given[own[0]], np.array(own)) for own in rows.values()]
        else:
            raise ValueError(f"Give one start, or one for each of {count} games, not {len(given)}.")
        return [(self._checked_start(start, rows), rows) for start, rows in found]

    def _checked_start(self, start: object, rows: np.ndarray) -> Game | View:
        if not isinstance(start, Game | View):
            raise ValueError(f"start must be a Game or a View, not {brief(start)}.")
        if start.phase == "over" if isinstance(start, View) else start.is_over:
            raise ValueError("That match is over. Start from a position that has a choice to make.")
        kinds = set(self._kind_of[rows].tolist())
        if not all(start.rules in self._variants(self._kinds[kind]) for kind in kinds):
            raise ValueError(
                f"That position is played under {start.rules}, and its row of this batch is not. "
                "Make the batch with rules=start.rules, or with a list of each start's."
            )
        return start
