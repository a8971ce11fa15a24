"""`search`: try each candidate move on the same sampled deals, and let experts play them out."""

import math
from typing import Any, TypeAlias

import numpy as np

from spoons_env import actions
from spoons_env._compile import compiled, inlined, kernel
from spoons_env.bots.decide import SETTINGS, Settings, decide
from spoons_env.bots.expert import card_to_show
from spoons_env.bots.rollouts import ROLLOUTS, deal_sample, roll_out
from spoons_env.cards import ONCE
from spoons_env.engine import state
from spoons_env.engine.bits import has, size
from spoons_env.engine.legal import MAY_PASS, Legal, is_legal, legal_for
from spoons_env.engine.sampling import Sight
from spoons_env.engine.scoring import winners
from spoons_env.engine.state import SIGHT, Array, Public, players, record

Scratch: TypeAlias = Any

_MOST_MOVES = 53  # every card, and one way to hold back
SCRATCH = record(
    ("sight", SIGHT),
    ("rollouts", ROLLOUTS),
    ("moves", "i8", _MOST_MOVES),
    ("gain", "f8", _MOST_MOVES),  # over the expert's move, summed over samples
    ("gain_squared", "f8", _MOST_MOVES),
)

_SAMPLES_A_LOOK = 32
# Before any playout, another move is taken to be a little worse than the expert's, as if by this
# many samples of this many standard deviations. Without that, a small budget follows noise.
_PRIOR_SAMPLES = 200
_PRIOR_GAIN = -0.06


@compiled
def _chance_to_win(public: Public, seat: int) -> float:
    """A softmax of the negated totals, which sharpens as the end of the match nears."""
    won = winners(public)
    if won:
        return 1 / size(won) if has(won, seat) else 0.0
    scores, rules = public["scores"], public["rules"]
    to_go = rules["target_score"]
    for other in range(players(public)):
        to_go = min(to_go, rules["target_score"] - scores[other])
    if rules["max_rounds"]:
        to_go = min(to_go, 60 * (rules["max_rounds"] - public["round"]))
    spread = 6 * math.sqrt(to_go + 30)
    total = 0.0
    for other in range(players(public)):
        total += math.exp(min((scores[seat] - scores[other]) / spread, 50.0))
    return 1 / total


@inlined
def _list_moves(sight: Sight, legal: Legal, expert_move: int, moves: Array) -> int:
    """List the moves to try, with the expert's first, and return how many there are."""
    plays, shows, others = legal
    if shows:  # which match to show matters too little to spend playouts on
        shows = 1 << card_to_show(sight["public"], sight["seat"], shows) - actions.FIRST_SHOW
    worth_trying = (plays, shows, others & ~MAY_PASS)
    moves[0] = expert_move
    count = 1
    for action in range(actions.NUM_ACTIONS):
        if action != expert_move and is_legal(worth_trying, action):
            moves[count] = action
            count += 1
    return count


@inlined
def _estimate(scratch: Scratch, index: int, samples: int, errors: float) -> float:
    """A move's likely gain over the expert's, plus that many standard errors."""
    gain, weight = scratch["gain"][index], samples + _PRIOR_SAMPLES
    spread = math.sqrt(max(scratch["gain_squared"][index] / samples - (gain / samples) ** 2, 0.0))
    return (gain + spread * (_PRIOR_SAMPLES * _PRIOR_GAIN + errors * math.sqrt(weight))) / weight


@compiled
def _compare(bot: Settings, sight: Sight, scratch: Scratch, count: int, stream: Array) -> int:
    w, seat = bot["weights"][players(sight["public"])], sight["seat"]
    moves, gain, squared = scratch["moves"], scratch["gain"], scratch["gain_squared"]
    for index in range(count):
        gain[index] = squared[index] = 0.0
    samples = playouts = 0
    while count > 1 and playouts + count <= bot["playouts"]:
        deal_sample(sight, scratch["rollouts"], stream)
        usual = 0.0
        for index in range(count):
            value = _chance_to_win(roll_out(w, scratch["rollouts"], seat, moves[index]), seat)
            usual = value if index == 0 else usual
            gain[index] += value - usual
            squared[index] += (value - usual) ** 2
        samples += 1
        playouts += count
        if samples % _SAMPLES_A_LOOK == 0:
            for index in range(count - 1, 0, -1):
                if _estimate(scratch, index, samples, 1.0) <= 0:
                    count -= 1
                    moves[index], gain[index] = moves[count], gain[count]
                    squared[index] = squared[count]
    action, best = moves[0], 0.0
    for index in range(1, count if samples > 1 else 0):
        if _estimate(scratch, index, samples, 0.0) > best:
            action, best = moves[index], _estimate(scratch, index, samples, 0.0)
    return int(np.int64(action))


@compiled
def search(bot: Settings, sight: Sight, scratch: Scratch, stream: Array) -> int:
    public = sight["public"]
    phase, legal = public["phase"], legal_for(public, sight["hand"][ONCE])
    expert_move = decide(bot, public, sight["hand"], sight["seat"], legal, stream)
    if expert_move == actions.PASS or phase == state.SHOW_KING or phase >= state.SPOONS:
        return expert_move
    count = _list_moves(sight, legal, expert_move, scratch["moves"])
    return _compare(bot, sight, scratch, count, stream)


@kernel
def search_from_sight(settings: Array, raw: Array, scratch: Array, stream: Array) -> int:
    return search(settings.view(SETTINGS)[0], raw.view(SIGHT)[0], scratch.view(SCRATCH)[0], stream)
