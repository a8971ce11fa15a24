"""Stand-ins for a language model, and games for them to play."""

import numpy as np
from helpers import position

from spoons_env import Batch, Game, Rules, play

RNG = np.random.default_rng(0)
VIEW = position("7C 3H", "4C", "5C").view(0)


def first_move(prompt):
    return prompt.split("Legal moves:\n")[1].splitlines()[0]


def scripted(*script):
    """A function that gives these replies, or raises these errors. It keeps its prompts."""

    def ask(prompt):
        ask.prompts.append(prompt)
        if isinstance(reply := script[len(ask.prompts) - 1], Exception):
            raise reply
        return reply

    ask.prompts = []
    return ask


def moves_of(agent):
    game = play(Game(Rules(max_rounds=1, max_turns=40), 1), [agent, *["expert"] * 3], 0)
    return game.record()["actions"]


def eight_choices(agent):
    batch = Batch(8, 0, records=True)
    batch.reset()
    return batch.suggest(agent).tolist()
