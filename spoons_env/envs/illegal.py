"""What the environments do about an illegal action."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from spoons_env._checks import one_of
from spoons_env.batch.step.buffers import SHAPED
from spoons_env.cards import POINTS
from spoons_env.engine import entry
from spoons_env.engine.scoring import LOST_RACE
from spoons_env.engine.state import GAME, OVER, deck_counts
from spoons_env.features.shaping import shape_forfeit

FORFEIT, REPLACE, RAISE = "forfeit", "warn", "raise"
_WHAT = {FORFEIT: "forfeited its episode", REPLACE: "was replaced by a random legal one"}


def checked_mode(on_illegal: str) -> str:
    return one_of("on_illegal", on_illegal, (FORFEIT, REPLACE, RAISE))


def warn(mode: str) -> None:
    # Always the same words, so that Python shows them once and not at every step.
    warnings.warn(
        f"An illegal action {_WHAT[mode]}; info['illegal_action'] says when. "
        "Obey the action mask, or pass on_illegal='raise'.",
        stacklevel=3,
    )


class Ending(NamedTuple):
    """How a forfeited match ends. Each array is indexed by seat."""

    rewards: np.ndarray
    points: np.ndarray
    scores: np.ndarray


class Standings(NamedTuple):
    """The totals, and the round's number, up to which the shaped reward has been paid."""

    scores: np.ndarray
    round: int


def _ending(state: np.ndarray, seats: Collection[int], reward: int, paid: Standings) -> Ending:
    state = state.copy()
    game = state.view(GAME)[0]
    public, rules = game["public"], game["public"]["rules"]
    before = public["scores"][: rules["num_players"]].copy()
    a_round = LOST_RACE
    if not rules["race_only"]:
        a_round = int(deck_counts(state.view(GAME)["public"]["rules"])[0] @ POINTS)
    for seat in seats:
        most = max(rules["target_score"] - 1 - before[seat], 0) + a_round
        if rules["max_rounds"]:
            most = min(most, a_round * (rules["max_rounds"] - public["round"]))
        most = max(most, before.max() + 1 - before[seat])
        public["scores"][seat] += most
        game["tally"]["points"][seat] += most
    public["phase"] = OVER
    ending = Ending(np.zeros(len(before)), np.empty_like(before), np.empty_like(before))
    entry.collect(state, reward, *ending)
    if reward == SHAPED:
        shape_forfeit(state, paid.scores.astype(np.int32), paid.round, min(seats), ending.rewards)
    return ending


def forfeit(
    state: np.ndarray, seats: Collection[int], reward: int, paid: Standings | None = None
) -> Ending:
    """The match ends, and these seats take as many points as all the rest of it could give them.

    So under no reward is there anything to gain by it. The game itself is left as it is. `paid` is
    needed only where a round may have ended that has not been rewarded yet.
    """
    public = state.view(GAME)[0]["public"]
    paid = paid or Standings(public["scores"], int(public["round"]))
    ending = _ending(state, seats, reward, paid)
    if len(seats) > 1:  # each is paid as if it were alone, or one of them might come out ahead
        for seat in seats:
            ending.rewards[seat] = _ending(state, [seat], reward, paid).rewards[seat]
    return ending
