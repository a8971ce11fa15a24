"""`python_spoons`: the whole game, whose luck all comes from one seed."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from spoons_env import actions
from spoons_env._checks import whole
from spoons_env.events import PRIVATE
from spoons_env.game import Game
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.openspiel.common import SpielGame, events_key, game_type, win_rewards
from spoons_env.rules import MAX_PLAYERS, MIN_PLAYERS, RULE_NAMES, Rules, rules_from
from spoons_env.text.table import table_text

# All the luck of a match comes from its seed, which the first chance nodes spell out.
_SEED_DIGITS, _BASE = 8, 64
_UNSET_AS_0 = {"max_rounds": 0, "hand_size": 0}  # OpenSpiel's parameters cannot be None
_PARAMETERS = {"players": Rules.num_players, **_UNSET_AS_0} | {
    name: getattr(Rules, name) for name in RULE_NAMES if name not in ("num_players", *_UNSET_AS_0)
}
_MOVES_A_TURN = 64  # a bound: a call, its razzes, and every wave of a race
_NOT_A_NUMBER = "_"

_TYPE = game_type("python_spoons", range(MIN_PLAYERS, MAX_PLAYERS + 1), _PARAMETERS, False)


class _Match:
    """A game, and what its seats remember. OpenSpiel clones a state by deep copies."""

    def __init__(self, game: Game, seen: list[str], public: str = "") -> None:
        self.game, self._seen, self._public, self._read = game, seen, public, 0
        self.picks: dict[int, int] = {}
        """The secret choices that are not yet resolved."""

    def __deepcopy__(self, _: object) -> "_Match":
        twin = copy.copy(self)
        twin.game, twin._seen, twin.picks = self.game.clone(), self._seen.copy(), self.picks.copy()
        return twin

    def apply(self, seat: int, action: int) -> None:
        is_last = len(self.game.to_act) == 1
        self.game.apply(seat, action)
        self.picks = {} if is_last else self.picks | {seat: action}

    def memory(self, seat: int) -> str:
        if news := self.game._events(self._read):
            self._public += events_key(e for e in news if e.kind not in PRIVATE)
            for other in range(len(self._seen)):
                self._seen[other] += events_key(e for e in news if e.is_seen_by(other))
            self._read += len(news)
        return self._seen[seat]

    def resampled(self, seat: int, rng: np.random.Generator) -> "_Match":
        """The other seats remember what was public, and the hands that they are now given."""
        own = self.memory(seat)
        game = Game.from_view(self.game.view(seat), int(rng.integers(2**53)))
        seen = [f"{self._public}holds {' '.join(hand)} " for hand in game.reveal().hands]
        seen[seat] = own
        sample = _Match(game, seen, self._public)
        for other, pick in self.picks.items():
            if other == seat:
                sample.picks[seat] = pick
            else:  # so that the same seat is to act
                sample.apply(other, int(rng.choice(game.legal_actions(other))))
        return sample


class _State(pyspiel.State):
    """Secret choices are asked one by one, lowest seat first."""

    def __init__(self, game: "_Spoons") -> None:
        super().__init__(game)
        self._digits: list[int] = []
        self._match: _Match | None = None

    @property
    def spoons(self) -> Game:
        """A copy of the `Game` as it stands."""
        if self._match is None:
            raise ValueError("Nothing is dealt yet. Play the opening chance nodes first.")
        return self._match.game.clone()

    def current_player(self) -> int:
        if self._match is None:
            return pyspiel.PlayerId.CHANCE
        return min(self._match.game.to_act, default=pyspiel.PlayerId.TERMINAL)

    def is_terminal(self) -> bool:
        return self._match is not None and self._match.game.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(digit, 1 / _BASE) for digit in range(_BASE)]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._match.game.legal_actions(player)) if self._match else []

    def _apply_action(self, action: int) -> None:
        if self._match is not None:
            self._match.apply(min(self._match.game.to_act, default=0), action)
            return
        self._digits.append(whole("A chance outcome", action, 0, _BASE - 1))
        if len(self._digits) == _SEED_DIGITS:
            seed = sum(digit * _BASE**place for place, digit in enumerate(self._digits))
            self._match = _Match(Game(self.get_game().rules, seed), [""] * self.num_players())

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed digit {action}" if player < 0 else actions.describe(action)

    def returns(self) -> list[float]:
        count = self.num_players()
        return win_rewards(self.spoons._state, count) if self.is_terminal() else [0.0] * count

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "_State":
        """A state that `player` cannot tell from this one. Its `history()` starts empty."""
        sample = self.get_game().new_initial_state() if self._match else self.clone()
        if self._match is not None:
            rng = np.random.default_rng(int(sampler() * 2**53))
            sample._match = self._match.resampled(player, rng)
        return sample

    def __str__(self) -> str:
        if self._match is None:
            return f"seed digits {self._digits}"
        game = self._match.game
        return f"{table_text(game.view(0), game.reveal())}\nsecret choices {self._match.picks}"


class _Observer:
    def __init__(self, recalls: bool) -> None:
        self._recalls = recalls
        self.tensor = None if recalls else np.zeros(OBSERVATION_SIZE, np.float32)
        self.dict = {} if recalls else {"observation": self.tensor}

    def set_from(self, state: _State, player: int) -> None:
        if self.tensor is None:
            raise ValueError("An information state has no fixed size. Use the observation tensor.")
        self.tensor[:] = state._match.game.view(player).observation if state._match else 0

    def string_from(self, state: _State, player: int) -> str:
        if (match := state._match) is None:
            return f"seat {player}, before the deal"
        if not self._recalls:
            return f"seat {player}\n{table_text(match.game.view(player))}"
        # Some moves make no event, such as a pass after a reversal, but each changes the phase.
        phase, pick = match.game.view(player).phase, match.picks.get(player)
        return f"seat {player}: {match.memory(player)}now {phase}, picked {pick}"


class _Spoons(SpielGame):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        options = _PARAMETERS | dict(params or {})
        options["num_players"] = options.pop("players")
        options["powers"] = str(options["powers"]).removesuffix(_NOT_A_NUMBER)
        unset = {name: options[name] or None for name in _UNSET_AS_0}
        rules = self.rules = rules_from(options | unset)
        rounds = rules.max_rounds or rules.target_score  # each round adds to all totals but one
        info = pyspiel.GameInfo(
            num_distinct_actions=actions.NUM_ACTIONS,
            max_chance_outcomes=_BASE,
            num_players=rules.num_players,
            min_utility=-1 / (rules.num_players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(rounds * (rules.max_turns + 1) * _MOVES_A_TURN, 2**30),
        )
        given = dict(params or {})
        if str(given.get("powers")).isdigit():
            # OpenSpiel would read the digits in the game's string back as a number.
            given["powers"] += _NOT_A_NUMBER
        super().__init__(_TYPE, info, given)

    def new_initial_state(self) -> _State:
        return _State(self)

    def max_chance_nodes_in_history(self) -> int:
        return _SEED_DIGITS

    def observer(self, recalls: bool) -> _Observer:
        return _Observer(recalls)


pyspiel.register_game(_TYPE, _Spoons)
