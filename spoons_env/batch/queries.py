"""Reading a runner's games without moving them."""

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import cpu
from spoons_env.batch.step.buffers import CALLER
from spoons_env.cards import NAMES
from spoons_env.game import Game


def hands(runner: Runner) -> np.ndarray:
    runner.check_under_way()
    counts = np.zeros((runner.count, runner.width, len(NAMES)), np.int8)
    cpu.count_cards(runner.buffers.games, counts)
    return counts


def legal_masks(runner: Runner, rows: slice = slice(None)) -> np.ndarray:
    """Make fresh masks, because the caller may have edited those of the last step."""
    runner.check_under_way()
    lanes = runner.buffers.lanes.reshape(runner.count, -1)[rows]
    masks = np.empty((len(lanes), NUM_ACTIONS), np.int8)
    policy_kernels.write_masks(lanes.ravel(), masks)
    return masks


def copy_game(runner: Runner, row: int) -> Game:
    """Copy one game, with its players' names, and with its past if the moves are kept."""
    runner.check_under_way()
    state = runner.buffers.state(row)
    if move_log := runner.move_logs.move_log(runner.buffers, row):
        game = Game._holding(move_log, state.copy(), len(move_log.moves))
    else:
        game = Game._at(state, is_whole=False)
    adapters = runner.seating.adapters
    lineup = runner.buffers.lane("lineup")[row, : game.rules.num_players]
    game.names = ["caller" if code == CALLER else adapters[code].name for code in lineup]
    return game
