"""`python_spoons_mini`: a game small enough for its whole tree to be walked."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyspiel

from spoons_env import actions
from spoons_env._checks import whole
from spoons_env.events import Kind
from spoons_env.house import cards_of
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.openspiel.common import SpielGame, game_type
from spoons_env.openspiel.tree import CHANCE, SEATS, TERMINAL, Node, Tree, nodes_alike
from spoons_env.rules import Rules

MINI_RULES = Rules(SEATS, reshuffle=False, max_rounds=1, max_turns=4, hand_size=2, deck="3TJQ/C/2")
"""The rules of `python_spoons_mini`, which a `Batch` or the trainer takes like any others."""
_PARAMETERS = {"max_turns": MINI_RULES.max_turns}
_TYPE = game_type("python_spoons_mini", range(SEATS, SEATS + 1), _PARAMETERS, has_tensor=True)

# The other events follow from these.
_WITH_A_CARD = (Kind.DEALT, Kind.UPCARD, Kind.PLAY, Kind.SHOW, Kind.DREW)
_TOLD = (*_WITH_A_CARD, Kind.DRAW, Kind.PASS, Kind.PICK, Kind.RACE_LOST)
_TOLD_A_TURN = 1 + SEATS + 2  # a Jack, the picks, the loser, and the card that it draws
_CARDS = cards_of(MINI_RULES.deck).cards
_SPOONS = SEATS - 1


@functools.cache
def tree_of(max_turns: int) -> Tree:
    turns = whole("max_turns", max_turns, 1, MINI_RULES.max_turns)
    return Tree(replace(MINI_RULES, max_turns=turns))


@functools.lru_cache(256)  # a search samples one position many times
def _alike(node: Node, seat: int, max_turns: int) -> tuple[list[Node], np.ndarray]:
    nodes, luck = zip(*nodes_alike(node, seat, tree_of(max_turns).root), strict=True)
    return list(nodes), np.cumsum(luck) / sum(luck)


class _Place:
    """A node, which is pickled as the way to it. OpenSpiel copies and pickles a state's `vars`."""

    def __init__(
        self, max_turns: int, path: tuple[int, ...] = (), node: Node | None = None
    ) -> None:
        self.max_turns = max_turns
        self.node = node or functools.reduce(Node.child, path, tree_of(max_turns).root)

    def __deepcopy__(self, _: object) -> "_Place":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Place, (self.max_turns, self.node.path)


class _State(pyspiel.State):
    """Secret choices are asked one by one, lowest seat first. Forced moves are made unasked."""

    def __init__(self, game: "_Mini") -> None:
        super().__init__(game)
        self.place = game.start

    def current_player(self) -> int:
        return self.place.node.player

    def is_terminal(self) -> bool:
        return self.place.node.player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [*self.place.node.chances.items()]

    def _legal_actions(self, player: int) -> list[int]:
        return [*self.place.node.actions]

    def _apply_action(self, action: int) -> None:
        self.place = _Place(self.place.max_turns, (), self.place.node.child(action))

    def _action_to_string(self, player: int, action: int) -> str:
        tree = tree_of(self.place.max_turns)
        return tree.describe(action) if player == CHANCE else actions.describe(action)

    def returns(self) -> list[float]:
        return [*self.place.node.returns]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "_State":
        """A state that `player` cannot tell from this one, drawn by the chance of its luck."""
        nodes, shares = _alike(self.place.node, player, self.place.max_turns)
        drawn = min(int(np.searchsorted(shares, sampler(), side="right")), len(nodes) - 1)
        return self.get_game().state_at(nodes[drawn])

    def __str__(self) -> str:
        return " ".join(map(str, self.place.node.path))


class _Observer:
    def __init__(self, max_turns: int, recalls: bool) -> None:
        self._recalls, rows = recalls, MINI_RULES.cards_dealt + 1 + _TOLD_A_TURN * max_turns
        shapes: dict[str, tuple[int, ...]] = {"observation": (OBSERVATION_SIZE,)}
        if recalls:
            shapes = {"seat": (SEATS,), "pick": (_SPOONS,), "actor": (rows, SEATS)}
            shapes |= {
                "kind": (rows, len(_TOLD)),
                "card": (rows, len(_CARDS)),
                "spoon": (rows, _SPOONS),
            }
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        parts = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: part.reshape(shape) for (name, shape), part in parts}

    def set_from(self, state: _State, player: int) -> None:
        node, parts = state.place.node, self.dict
        self.tensor[:] = 0
        if not self._recalls:
            self.tensor[:] = view.observation if (view := node.view(player)) else 0
            return
        parts["seat"][player] = 1
        if pick := node.picks[player]:
            parts["pick"][pick - actions.FIRST_SPOON] = 1
        for row, event in enumerate(e for e in node.history(player) if e.kind in _TOLD):
            parts["actor"][row, event.actor] = parts["kind"][row, _TOLD.index(event.kind)] = 1
            if event.kind in _WITH_A_CARD:
                parts["card"][row, _CARDS.index(event.value)] = 1
            elif event.kind == Kind.PICK:
                parts["spoon"][row, event.value] = 1

    def string_from(self, state: _State, player: int) -> str:
        if self._recalls:
            return state.place.node.information_state(player)
        return view.text() if (view := state.place.node.view(player)) else "before the deal"


class _Mini(SpielGame):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        tree = tree_of((_PARAMETERS | dict(params or {}))["max_turns"])
        self.rules, self.start = tree.rules, _Place(tree.rules.max_turns)
        info = pyspiel.GameInfo(
            num_distinct_actions=actions.NUM_ACTIONS,
            max_chance_outcomes=max(tree.hands) + 1,
            num_players=SEATS,
            min_utility=-1 / (SEATS - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=(1 + SEATS) * self.rules.max_turns,
        )
        super().__init__(_TYPE, info, dict(params or {}))

    def new_initial_state(self) -> _State:
        return _State(self)

    def state_at(self, node: Node) -> _State:
        state = self.new_initial_state()
        for action in node.path:
            state.apply_action(action)
        return state

    def max_chance_nodes_in_history(self) -> int:
        return SEATS + 1 + 2 * self.rules.max_turns  # the deal; and in each turn, a lot and a draw

    def observer(self, recalls: bool) -> _Observer:
        return _Observer(self.rules.max_turns, recalls)


pyspiel.register_game(_TYPE, _Mini)
