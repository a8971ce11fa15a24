"""The network `moves`, compiled. `training/networks/moves.py` is the original."""

import math

import numpy as np

from spoons_env import actions
from spoons_env._compile import compiled, inlined, kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.bots.network.layers import LAYER, Layer, apply
from spoons_env.engine.state import SEATS, Array
from spoons_env.engine.vectors import clear
from spoons_env.features import table
from spoons_env.features.api import MOST_MOVES, Features

LAYERS = (
    "suit_in",
    "player_in",
    "table_in",
    "move_in",
    "move_context",
    "move_mix",
    "move_weights",
    "terms_out",
    "critic_in",
    "critic_mix",
    "critic_out",
)
"""In the order in which they are packed. The trunk's layers follow them."""
_SUIT_IN, _PLAYER_IN, _TABLE_IN, _MOVE_IN, _CONTEXT, _MIX, _WEIGHTS, _TERMS, _CRITIC = range(9)
_TRUNK = len(LAYERS)

SUIT, PLAYER = table.SUIT.size, table.PLAYER.size
TABLE = table.POSITION.size - 4 * SUIT - SEATS * PLAYER
_PLAYERS = TABLE + 4 * SUIT

# Each rank has a term for playing it and one for showing it. The four suits to name share one.
_BEGINS_A_TERM = np.arange(actions.NUM_ACTIONS) % 4 == 0
_BEGINS_A_TERM[[actions.FIRST_SUIT, *range(actions.FIRST_SEAT, actions.NUM_ACTIONS)]] = True
_BEGINS_A_TERM[actions.FIRST_SUIT + 1 : actions.FIRST_SEAT] = False
TERM_OF = _BEGINS_A_TERM.cumsum() - 1
_MOVE_GAIN = 3

_CHUNK = 24  # decisions, whose activations then stay in the nearest caches
WORK = 4, _CHUNK * MOST_MOVES
"""The shape of the scratch array of `forward`, whose last axis must fit the widest layer."""
_FIRST, _SECOND, _THIRD, _TRUNK_OUT = range(4)  # its planes: three for any use, and the trunk's
_ZERO = np.float32(0)


@compiled
def _copy(source: Array, out: Array, count: int) -> None:
    for index in range(count):
        out[index] = source[index]


@compiled
def _add_rectified(source: Array, out: Array, count: int) -> None:
    for index in range(count):
        out[index] += max(source[index], _ZERO)


@compiled
def _rectify(out: Array, count: int) -> None:
    for index in range(count):
        out[index] = max(out[index], _ZERO)


@compiled
def _rectify_sum(source: Array, out: Array, count: int) -> None:
    for index in range(count):
        out[index] = max(out[index] + source[index], _ZERO)


@compiled
def _pool(
    weights: Array, layer: Layer, positions: Array, start: int, most: int, at: int, work: Array
) -> None:
    """Encode each suit or each player alike, and put their sum at `at` in the table's input."""
    pooled, parts, encoded = work[_FIRST], work[_SECOND], work[_THIRD]
    size, count = layer["inputs"], 0
    for position in positions:
        for part in range(most):
            if most != SEATS or position[start + part * size]:  # an empty seat adds nothing
                _copy(position[start + part * size :], parts[count], size)
                count += 1
    apply(weights, layer, parts, count, encoded)
    count = 0
    for row, position in enumerate(positions):
        pooled[row, at : at + layer["outputs"]] = 0
        for part in range(most):
            if most != SEATS or position[start + part * size]:
                _add_rectified(encoded[count], pooled[row, at:], layer["outputs"])
                count += 1


@inlined
def _encode(weights: Array, layers: Array, positions: Array, work: Array) -> None:
    """Run the trunk, and leave its output in `work[_TRUNK_OUT]`."""
    pooled, change, trunk = work[_FIRST], work[_SECOND], work[_TRUNK_OUT]
    count = len(positions)
    players_at, width = TABLE + layers[_SUIT_IN]["outputs"], layers[_TABLE_IN]["outputs"]
    shares_players = layers[_PLAYER_IN]["outputs"] > 0
    _pool(weights, layers[_SUIT_IN], positions, TABLE, 4, TABLE, work)
    if shares_players:
        _pool(weights, layers[_PLAYER_IN], positions, _PLAYERS, SEATS, players_at, work)
    for row in range(count):
        _copy(positions[row], pooled[row], TABLE)
        if not shares_players:
            _copy(positions[row, _PLAYERS:], pooled[row, players_at:], SEATS * PLAYER)
        trunk[row, :width] = 0
    for layer in range(_TRUNK - 1, len(layers)):
        if layer < _TRUNK:
            apply(weights, layers[_TABLE_IN], pooled, count, change)
        else:
            apply(weights, layers[layer], trunk, count, change)
        for row in range(count):
            _add_rectified(change[row], trunk[row], width)


@inlined
def _score(weights: Array, layers: Array, moves: Array, counts: Array, work: Array) -> None:
    """Score each move, and leave the scores in the first column of `work[_FIRST]`."""
    hidden, mixed, by_row, trunk = work[_FIRST], work[_SECOND], work[_THIRD], work[_TRUNK_OUT]
    total = 0
    for count in counts:
        total += count
    apply(weights, layers[_MOVE_IN], moves, total, hidden)
    apply(weights, layers[_CONTEXT], trunk, len(counts), by_row)
    move = 0
    for row, count in enumerate(counts):
        for _ in range(count):
            _rectify_sum(by_row[row], hidden[move], layers[_CONTEXT]["outputs"])
            move += 1
    apply(weights, layers[_MIX], hidden, total, mixed)
    apply(weights, layers[_WEIGHTS], trunk, len(counts), by_row)
    move = 0
    for row, count in enumerate(counts):
        for _ in range(count):
            score = _ZERO
            for unit in range(layers[_MIX]["outputs"]):
                score += max(mixed[move, unit], _ZERO) * by_row[row, unit]
            hidden[move, 0] = _MOVE_GAIN * score
            move += 1


@inlined
def _value_head(weights: Array, layers: Array, work: Array, values: Array) -> None:
    """Run the critic's layers, each from one plane of `work` into the plane before it."""
    source = _TRUNK_OUT
    for layer in range(_CRITIC, _TRUNK):
        apply(weights, layers[layer], work[source], len(values), work[source - 1])
        source -= 1
        for row in range(len(values)):
            values[row] = work[source, row, 0]
            _rectify(work[source, row], layers[layer]["outputs"])


@kernel
def forward(
    weights: Array,
    raw_layers: Array,
    described: tuple[Array, ...],
    count: int,
    work: Array,
    logits: Array,
    values: Array,
) -> None:
    """Write the logits of `count` decisions, with 0 for illegal actions, and any `values`."""
    layers, found = raw_layers.view(LAYER), Features(*described)
    scores, terms, trunk = work[_FIRST], work[_SECOND], work[_TRUNK_OUT]
    move = listed = 0
    for first in range(0, count, _CHUNK):
        last, first_move = min(first + _CHUNK, count), move
        _encode(weights, layers, found.positions[first:last], work)
        _value_head(weights, layers, work, values[first:last])
        _score(weights, layers, found.moves[move:], found.move_counts[first:last], work)
        apply(weights, layers[_TERMS], trunk, last - first, terms)
        for row in range(first, last):
            clear(logits[row], NUM_ACTIONS)
            for _ in range(found.action_counts[row]):
                action = found.actions[listed]
                own = move - first_move + found.move_of[listed]
                logits[row, action] = scores[own, 0] + terms[row - first, TERM_OF[action]]
                listed += 1
            move += found.move_counts[row]


@kernel
def softmax(legal: Array, counts: Array, temperature: float, in_race: float, out: Array) -> None:
    """Turn logits into probabilities, in place. `in_race` is the temperature in the race."""
    end = 0
    for row, count in enumerate(counts):
        own = legal[end : end + count]
        end += count
        highest, total, divisor = -math.inf, 0.0, temperature
        for action in own:
            highest = max(highest, out[row, action])
            divisor = in_race if actions.FIRST_SPOON <= action < actions.CALL_RANK else divisor
        for action in own:
            out[row, action] = math.exp((out[row, action] - highest) / divisor)
            total += out[row, action]
        for action in own:
            out[row, action] /= total
