"""The replay page of a record, with what an agent makes of each move."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from spoons_env import Game, Phase, View, actions
from spoons_env.bots import Player
from spoons_env.render import Mistake, Opinion, replay_page
from training._common.machine import torch_threads
from training._common.progress import Bar
from training.agents import load
from training.agents.fit import check_fit

_TRIES = 20  # how often a `Player` asks a policy that gives no probabilities
_FEW_MOVES = 3


def _opinion(adviser: Player, view: View, action: int) -> Opinion:
    chances = adviser.probabilities(view)
    if adviser.counts_tries:
        # Tries that scatter miss some moves by chance, as those of a bot's random spoons do.
        is_decided = np.count_nonzero(chances) <= (1 if view.phase == Phase.SPOONS else _FEW_MOVES)
        disagrees = is_decided and chances[action] == 0
        return Opinion(chances.tolist(), adviser.value(), bool(disagrees), _TRIES)
    # As it really plays, its favourite is over twice as likely as the move made.
    temperature = 1 if view.phase == Phase.SPOONS else adviser.temperature
    disagrees = chances[action] < chances.max() * 0.5**temperature
    return Opinion(chances.tolist(), adviser.value(), bool(disagrees))


def opinions(record: Mapping[str, Any], agent: str) -> dict[int, Opinion]:
    """Ask the agent about each real choice. It knows only what the choosing seat knew."""
    policy, game = load(agent), Game.replay(record)
    check_fit(policy, game.rules)
    record = game.record()  # with every key and move in its usual form
    advisers = [
        Player(policy, np.random.default_rng([record["seed"], seat]), name=agent, sharpen=False)
        for seat in range(game.rules.num_players)
    ]
    found = {}
    with Bar("Explaining") as bar, torch_threads(1):
        moves = zip(Game.positions(record), record["actions"], strict=False)
        for number, (position, (seat, words)) in enumerate(moves):
            view = position.view(seat)
            if len(view.legal_actions) > 1:
                found[number] = _opinion(advisers[seat], view, actions.parse(words))
                bar.show((number + 1) / len(record["actions"]))
    return found


def page_of(
    record: Mapping[str, Any],
    agent: str | None,
    reviewed: Collection[int],
    mistakes: Mapping[int, Mistake],
) -> str:
    """The page, with that agent's opinions, and with the reviewed seats' costly moves marked."""
    explained = opinions(record, agent) if agent else {}
    return replay_page(Game.replay(record), agent or "", explained, mistakes, reviewed)
