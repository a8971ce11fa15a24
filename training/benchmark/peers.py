"""The peers' work. Each function returns one that does a little of it and counts the decisions."""

import itertools
import random
from typing import Any

from training.benchmark.worker import Work


def _crazy_eights() -> Any:
    import pyspiel

    options = {"players": 4, "use_special_cards": True, "reshuffle": True}
    return pyspiel.load_game("crazy_eights", options)


def openspiel_from_python() -> Work:
    from open_spiel.python.observation import make_observation

    game = _crazy_eights()
    observation, choose = make_observation(game), random.Random(0).choice

    def work() -> int:
        state, decisions = game.new_initial_state(), 0
        while (player := state.current_player()) != -4:  # terminal
            if player < 0:  # the deal is uniform, and this is quicker than `chance_outcomes`
                state.apply_action(choose(state.legal_actions()))
            else:
                observation.set_from(state, player)
                observation.tensor.copy()
                state.apply_action(state.legal_actions()[0])
                decisions += 1
        return decisions

    return work


def openspiel_playouts() -> Work:
    """Its fastest native loop, the rollout evaluator, which Python reaches only through a search.

    A search cannot start before the deal, so here the peer is spared the dealing. The evaluator
    does not count its decisions, so the length of a random game from each deal is sampled first.
    """
    import pyspiel

    game, choose, deals, games = _crazy_eights(), random.Random(0).choice, [], 100
    bots = [pyspiel.make_uniform_random_bot(player, player) for player in range(4)]
    for _ in range(20):
        dealt, decisions = game.new_initial_state(), 0
        while dealt.is_chance_node():
            dealt.apply_action(choose(dealt.legal_actions()))
        for seed in range(games):
            pyspiel.evaluate_bots(state := dealt.clone(), bots, seed)
            decisions += sum(move.player >= 0 for move in state.full_history())
        deals.append((dealt, decisions))
    evaluator, turns = pyspiel.RandomRolloutEvaluator(games, 0), itertools.cycle(deals)
    search = pyspiel.MCTSBot(game, evaluator, 2, 1, 100, False, 0, False)  # one simulation

    def work() -> float:
        dealt, decisions = next(turns)
        search.mcts_search(dealt)
        return decisions

    return work


def rlcard_uno() -> Work:
    import rlcard

    env = rlcard.make("uno", config={"seed": 0})

    def work() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(next(iter(state["legal_actions"])))
            decisions += 1
        return decisions

    return work


def pgx_leduc(games: int) -> Work:
    """Compiled by JAX, with its reset. Hold the process to one core, or JAX uses them all."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> Any:
        keys = jax.random.split(key, games + 1)
        return step(state, state.legal_action_mask.argmax(1), keys[1:]), keys[0]

    key = jax.random.PRNGKey(0)
    state = jax.vmap(env.init)(jax.random.split(key, games))

    def work() -> int:
        nonlocal state, key
        for _ in range(16):
            state, key = advance(state, key)
        state.observation.block_until_ready()
        return 16 * games

    return work


def envpool_leduc(games: int) -> Work:
    import envpool

    env = envpool.make("LeducHoldem-v1", env_type="gymnasium", num_envs=games, num_threads=1)
    info = env.reset()[1]

    def work() -> int:
        nonlocal info
        _, _, ended, _, info = env.step(info["legal_action_mask"].argmax(1))
        return games - int(ended.sum())  # their next step is a reset, not a decision

    return work
