"""Kernels that serve the policies which the step cannot ask itself."""

import math

import numpy as np

from spoons_env._compile import kernel, short_kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.step.buffers import CALLER, FOR_POLICY, LANE, legal_in
from spoons_env.batch.step.cpu import ALL_GOOD
from spoons_env.batch.step.row import is_refused
from spoons_env.bots.decide import SETTINGS
from spoons_env.bots.search import SCRATCH, search
from spoons_env.engine.legal import is_legal, random_legal, write_mask
from spoons_env.engine.sampling import look
from spoons_env.engine.state import GAME, SPOONS, Array
from spoons_env.engine.streams import next_bits, uniform


@short_kernel
def list_waiting(raw_lanes: Array, among: Array, rows: Array, players: Array) -> None:
    """List the rows that need Python, each with its policy, or with `CALLER` if its log is full."""
    lanes, count = raw_lanes.view(LANE), 0
    for row in among:
        lane = lanes[row]
        if lane["status"] >= FOR_POLICY:
            asked = lane["lineup"][lane["seat"]] if lane["status"] == FOR_POLICY else CALLER
            rows[count], players[count] = row, asked
            count += 1


@kernel
def write_masks(raw_lanes: Array, masks: Array) -> None:
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        write_mask(legal_in(lanes[row]), masks[row])


@kernel
def find_illegal(raw_lanes: Array, actions: Array, illegal: Array) -> int:
    """Mark the illegal actions. Return the first row whose number is no action, or `ALL_GOOD`."""
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        illegal[row] = is_refused(lanes[row], actions[row])
        if illegal[row] and not 0 <= actions[row] < NUM_ACTIONS:
            return row
    return ALL_GOOD


@kernel
def draw_legal(raw_games: Array, raw_lanes: Array, rows: Array, actions: Array) -> None:
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for row in rows:
        stream = games[row]["secret"]["streams"][lanes[row]["seat"]]
        actions[row] = random_legal(legal_in(lanes[row]), stream)


@short_kernel
def draw_seeds(raw_games: Array, raw_lanes: Array, rows: Array, seeds: Array) -> None:
    """Draw a number from the stream of each row's seat."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for index, row in enumerate(rows):
        seeds[index] = next_bits(games[row]["secret"]["streams"][lanes[row]["seat"]])


@kernel
def pick(
    raw_games: Array, raw_lanes: Array, rows: Array, weights: Array, greedy: bool, actions: Array
) -> int:
    """Choose an action by each row of weights. Return the first unusable row, or `ALL_GOOD`."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for index, row in enumerate(rows):
        seat, legal = lanes[row]["seat"], legal_in(lanes[row])
        total = best = 0.0
        for action in range(NUM_ACTIONS):
            weight = weights[index, action]
            if weight != 0:
                if not (math.isfinite(weight) and weight > 0):
                    return index
                if is_legal(legal, action):
                    total += weight
                    if weight > best:
                        actions[row], best = action, weight
        if total == 0:
            return index
        least = 0.0
        if greedy and games[row]["public"]["phase"] == SPOONS:  # always the first would be a habit
            least, total = best, 0.0
            for action in range(NUM_ACTIONS):
                total += best * (weights[index, action] == best and is_legal(legal, action))
        if least or not greedy:
            left = uniform(games[row]["secret"]["streams"][seat]) * total
            for action in range(NUM_ACTIONS):
                weight = weights[index, action]
                if weight > 0 and weight >= least and is_legal(legal, action):
                    actions[row] = action
                    left -= weight
                    if left < 0:
                        break
    return ALL_GOOD


@kernel
def ask_search(
    raw_games: Array, raw_lanes: Array, rows: Array, settings: Array, raw_scratch: Array, out: Array
) -> None:
    games, lanes, bot = raw_games.view(GAME), raw_lanes.view(LANE), settings.view(SETTINGS)[0]
    scratch = raw_scratch.view(SCRATCH)[0]
    for row in rows:
        seat = int(np.int64(lanes[row]["seat"]))
        look(games[row], seat, scratch["sight"])
        out[row] = search(bot, scratch["sight"], scratch, games[row]["secret"]["streams"][seat])
