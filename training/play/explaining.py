"""What an agent makes of each move in a record."""

from collections.abc import Mapping
from typing import Any

from spoons_env import Game, Phase, actions
from spoons_env.render import Opinion
from training._common.machine import torch_threads
from training._common.progress import Bar
from training.agents import load
from training.agents.fit import check_fit
from training.play.seats import Seated


def opinions(record: Mapping[str, Any], agent: str) -> dict[int, Opinion]:
    """The agent follows every seat, and knows only what that seat knew."""
    policy, game = load(agent), Game.replay(record)
    check_fit(policy, game.rules)
    clean, found = game.record(), {}
    advisers = [
        Seated(agent, policy, s, clean["seed"], True) for s in range(game.rules.num_players)
    ]
    with Bar("Explaining") as bar, torch_threads(1):
        moves = zip(Game.positions(clean), clean["actions"], strict=False)
        for number, (game, (seat, words)) in enumerate(moves):
            if len(game.legal_actions(seat)) < 2:
                continue
            adviser, action = advisers[seat], actions.parse(words)
            chances = adviser.chances(game)
            if adviser.samples:
                disagrees = chances[action] == 0
            else:  # as it really plays, its favourite is over twice as likely as the move made
                temperature = 1 if game.view(seat).phase == Phase.SPOONS else adviser.temperature
                disagrees = chances[action] < chances.max() * 0.5**temperature
            found[number] = Opinion(chances.tolist(), adviser.value(), bool(disagrees))
            bar.show((number + 1) / len(clean["actions"]))
    return found
