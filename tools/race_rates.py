"""The exact loss rates in the task `race` of a random picker, and of one told every habit.

Bots pick by the last picks and the last loser alone, so for each line-up the task is a small
Markov decision process. Backward induction solves it: the informed picker takes the best spoon
where the random one takes the mean. What a wave leads to is read off the engine.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spoons_env import Game, Rules, actions, bots
from spoons_env._compile import kernel
from spoons_env.bots.decide import SETTINGS
from spoons_env.bots.quirks import NO_SPOON, habitual_spoon
from spoons_env.engine.state import GAME, Array
from spoons_env.tasks import TASKS

SEATS, SPOONS = 4, 3  # the picker has seat 0
PICKS = list(itertools.product(range(SPOONS), repeat=SEATS))
_TRIES = 64  # at a wave, whose lots fall in at most six ways, all equally likely


class Wave(NamedTuple):
    """Positions that differ only in picks which this wave will replace."""

    positions: list[int]
    outcomes: Any
    """By picks and position, the chance of coming to it."""
    is_first: bool
    allowed: np.ndarray
    """The spoons that the picker may choose."""


@kernel
def _habit(settings: Array, game: Array, seat: int) -> int:
    return habitual_spoon(settings.view(SETTINGS)[0]["quirks"], game.view(GAME)[0]["public"], seat)


def _public(game: Game) -> Any:
    return game._state.view(GAME)[0]["public"]


def _wave(game: Game) -> tuple[int, ...]:
    return tuple(_public(game)[fact] for fact in ("dealer", "racing", "spoons_left", "last_loser"))


def _outcomes(game: Game, picks: Sequence[int]) -> list[Game]:
    """One for each way that the lots can fall."""
    found, state = {}, game._state.copy()
    if all(actions.spoon(picks[seat]) in game.legal_actions(seat) for seat in game.to_act):
        for luck in range(_TRIES):
            state.view(GAME)["secret"]["chance"] = luck
            after = Game._at(state)
            for seat in game.to_act:
                after.apply(seat, actions.spoon(picks[seat]))
            found[after.events()] = after
    return list(found.values())


@functools.cache
def _chart() -> tuple[list[Game], list[Wave]]:
    """Every position in which a pick can be due, the opening ones first; and waves, later first."""
    rules = Rules(SEATS, race_only=True, target_score=1_000_000)
    games = [Game(rules, 0, dealer=dealer) for dealer in range(SEATS)]
    numbers: dict[object, int] = {}
    members, links = defaultdict(list), defaultdict(list)
    for number, game in enumerate(games):  # the list grows
        members[wave := _wave(game)].append(number)
        for row, picks in enumerate(PICKS if wave not in links else ()):
            for after in (outcomes := _outcomes(game, picks)):
                position = _wave(after), _public(after)["last_spoon"].tobytes()
                if numbers.setdefault(position, len(games)) == len(games):
                    games.append(after)
                links[wave].append((1 / len(outcomes), row, numbers[position]))
    waves = []
    for wave, positions in members.items():
        chances, *places = zip(*links[wave], strict=True)
        outcomes = sparse.csr_array((chances, places), (len(PICKS), len(games)))
        view = games[positions[0]].view(0)
        is_first = len(view.spoons_left) == SPOONS
        waves.append(Wave(positions, outcomes, is_first, np.array(view.spoons_left)))
    return games, sorted(waves, key=lambda wave: wave.is_first)


def _chances(name: str, seat: int) -> np.ndarray:
    """By position and spoon."""
    settings, games = bots.make(name)._settings, _chart()[0]
    lapse, chances = settings.view(SETTINGS)[0]["quirks"]["lapse"], np.zeros((len(games), SPOONS))
    for row, game in zip(chances, games, strict=True):
        left = list(game.view(seat).spoons_left)
        row[left] = 1 / len(left)
        if (spoon := _habit(settings, game._state, seat)) != NO_SPOON:
            row[:] = lapse * row + (1 - lapse) * (np.arange(SPOONS) == spoon)
    return chances


def loss_rates(seats: Sequence[Sequence[str]], races: int) -> dict[str, float]:
    """`seats` has the members from which each of the three opponents is drawn."""
    games, waves = _chart()
    by_seat = [np.array([_chances(name, s) for name in names]) for s, names in enumerate(seats, 1)]
    joint = np.einsum("apx,bpy,cpz->abcpxyz", *by_seat).reshape(-1, len(games), SPOONS**3)
    theirs = [joint[:, wave.positions] for wave in waves]
    opens = np.array([len(game.to_act) == SEATS for game in games])
    just_lost = opens & np.array([_public(game)["last_loser"] == 0 for game in games])
    rates = {}
    for picker, choose in (("random", np.mean), ("informed", np.min)):
        losses = np.zeros((len(games), len(joint)))  # to come, by position and line-up
        for _ in range(races):
            ahead = losses + just_lost[:, None]
            for wave, chances in zip(waves, theirs, strict=True):
                by_picks = (wave.outcomes @ ahead).reshape(SPOONS, SPOONS**3, -1)[wave.allowed]
                losses[wave.positions] = choose(chances @ by_picks.T.copy(), axis=2).T
                if not wave.is_first:  # so that the race's first wave, below, leads to these
                    ahead[wave.positions] = losses[wave.positions]
        rates[picker] = float(losses[:SEATS].mean() / races)
    return rates


def in_the_task(pool: str) -> dict[str, float]:
    return loss_rates([bots.POOLS[pool]] * (SEATS - 1), TASKS["race"].rules["max_rounds"])


if __name__ == "__main__":
    for name in bots.POOLS:
        print(name, in_the_task(name))
