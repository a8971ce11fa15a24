"""Our work, in the same form as the peers'."""

import itertools

import gymnasium
import numpy as np

from spoons_env import Batch, Rules, spoons_v0
from spoons_env._compile import kernel
from spoons_env.batch.lanes import StepMaker
from spoons_env.engine.bits import lowest
from spoons_env.engine.dealing import begin_match, deal
from spoons_env.engine.entry import NO_JOURNAL
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import legal_now, random_legal
from spoons_env.engine.moves import move
from spoons_env.engine.state import GAME, OVER, new_games
from spoons_env.layout import OBSERVATION_SIZE
from training.speed.peers import Work


@kernel
def _random_match(raw: np.ndarray, raw_journal: np.ndarray, seed: int) -> int:
    game, journal = raw.view(GAME)[0], raw_journal.view(JOURNAL)[0]
    begin_match(game, np.uint64(seed))
    deal(game, journal)
    decisions = 0
    while game["public"]["phase"] != OVER:
        seat = lowest(game["secret"]["owing"])
        action = random_legal(legal_now(game, seat), game["secret"]["streams"][seat])
        move(game, journal, seat, action)
        decisions += 1
    return decisions


def first_legal(masks: np.ndarray) -> np.ndarray:
    """NumPy searches `bool` several times faster than `int8`."""
    return masks.view(np.bool_).argmax(axis=1)


def playouts() -> Work:
    game, seeds = new_games(Rules()), itertools.count()
    return lambda: _random_match(game, NO_JOURNAL, next(seeds))


def batch(games: int, players: int = 4) -> Work:
    many = Batch(games, seed=0, num_players=players)
    step = many.reset()

    def work() -> int:
        nonlocal step
        step = many.step(first_legal(step.action_mask))
        return games

    for _ in range(60):  # out of the opening, where all the games are alike
        work()
    return work


def steps_only(games: int, threads: int) -> Work:
    """Without the caller's search of the mask, which threads cannot speed up.

    The first legal actions are found beforehand, and then played again from the same start.
    """
    many = Batch(games, seed=0, num_threads=threads)
    step, script = many.reset(), []
    for _ in range(200):
        script.append(first_legal(step.action_mask))
        step = many.step(script[-1])

    def work() -> int:
        many.reset(seed=0)
        for actions in script:
            many.step(actions)
        return games * len(script)

    return work


def output_only(games: int) -> Work:
    """The limit for a batched step: filling its arrays, and the caller's search of the mask."""

    steps = StepMaker(games, 4)
    step, row = steps.new(0), np.ones(OBSERVATION_SIZE, np.float32)

    def work() -> int:
        nonlocal step
        step = steps.new(0)
        np.copyto(step.observation, row)
        step.action_mask.fill(1)
        first_legal(step.action_mask)
        return games

    return work


def vector_env(games: int) -> Work:
    envs = gymnasium.make_vec("spoons_env:Spoons-v0", games)
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        _, _, ended, _, info = envs.step(first_legal(info["action_mask"]))
        return games - int(np.count_nonzero(ended))  # their next step is a reset, not a decision

    return work


def aec_loop() -> Work:
    env = spoons_v0.env()
    env.reset(seed=0)

    def work() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else observation["action_mask"].argmax())  # type: ignore[index]
            decisions += not over
        return decisions

    return work
