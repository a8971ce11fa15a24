"""The kernels through which Python reaches one game. Callers check seats."""

import numpy as np

from spoons_env._compile import compiled, short_kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.engine.bits import lowest
from spoons_env.engine.dealing import begin_match, clear_tally, deal, deal_set_up, redraw_luck
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import Legal, is_legal, legal_for, legal_now, random_legal, write_mask
from spoons_env.engine.moves import move
from spoons_env.engine.observation import write_observation
from spoons_env.engine.sampling import WORK, look, sample_game
from spoons_env.engine.scoring import winners, write_rewards
from spoons_env.engine.state import GAME, SIGHT, Array, Journal, State, blank
from spoons_env.engine.streams import episode_seed, next_bits

NO_JOURNAL = blank(JOURNAL)  # never written, so every game and thread can share it

# `apply` returns ILLEGAL, or else the next seat to act (0 at the end) plus these flags.
ILLEGAL = -1
NEXT_SEAT = 7
ROUND_ENDED = 8


@short_kernel
def seed_of_episode(root: np.uint64, episode: int) -> int:
    return int(np.int64(episode_seed(root, episode)))


@short_kernel
def start(raw: Array, journal: Array, seed: np.uint64) -> None:
    game = raw.view(GAME)[0]
    begin_match(game, seed)
    deal(game, journal.view(JOURNAL)[0])


@short_kernel
def start_set_up(
    raw: Array,
    journal: Array,
    seed: np.uint64,
    dealer: int,
    scores: Array,
    placed: Array,
    unnamed: Array,
) -> None:
    game = raw.view(GAME)[0]
    begin_match(game, seed)
    if dealer >= 0:
        game["public"]["dealer"] = dealer
    for seat in range(len(scores)):
        game["public"]["scores"][seat] = scores[seat]
    deal_set_up(game, journal.view(JOURNAL)[0], placed, unnamed)


@short_kernel
def redraw(raw: Array, seed: np.uint64, keeps_stock: bool) -> None:
    redraw_luck(raw.view(GAME)[0], seed, keeps_stock)


@short_kernel
def next_seed(raw_games: Array, row: int, seat: int) -> np.uint64:
    return next_bits(raw_games.view(GAME)[row]["secret"]["streams"][seat])


@compiled
def _apply(game: State, journal: Journal, seat: int, action: int) -> int:
    if not (0 <= action < NUM_ACTIONS and is_legal(legal_now(game, seat), action)):
        return ILLEGAL
    rounds = game["tally"]["rounds"]
    move(game, journal, seat, action)
    ended = ROUND_ENDED if game["tally"]["rounds"] != rounds else 0
    return (lowest(game["secret"]["to_act"] | 256) & NEXT_SEAT) | ended


@compiled
def _observe(game: State, seat: int, observation: Array, mask: Array) -> None:
    write_observation(game["public"], game["hands"][seat], seat, observation)
    write_mask(legal_now(game, seat), mask)


@short_kernel
def apply(raw: Array, journal: Array, seat: int, action: int) -> int:
    return _apply(raw.view(GAME)[0], journal.view(JOURNAL)[0], seat, action)


@short_kernel
def apply_and_observe(
    raw: Array, journal: Array, seat: int, action: int, observation: Array, mask: Array
) -> int:
    """Observes for the next seat. A call from Python costs more than both jobs together."""
    game = raw.view(GAME)[0]
    outcome = _apply(game, journal.view(JOURNAL)[0], seat, action)
    if outcome != ILLEGAL:
        _observe(game, outcome & NEXT_SEAT, observation, mask)
    return outcome


@short_kernel
def to_act(raw: Array) -> int:
    return raw.view(GAME)[0]["secret"]["to_act"]


@short_kernel
def winning(raw: Array) -> int:
    return winners(raw.view(GAME)[0]["public"])


@short_kernel
def legal(raw: Array, seat: int) -> Legal:
    return legal_now(raw.view(GAME)[0], seat)


@short_kernel
def random_action(raw: Array, seat: int) -> int:
    """A legal action from the seat's own stream."""
    game = raw.view(GAME)[0]
    return random_legal(legal_now(game, seat), game["secret"]["streams"][seat])


@short_kernel
def observe(raw: Array, seat: int, observation: Array, mask: Array) -> None:
    _observe(raw.view(GAME)[0], seat, observation, mask)


@short_kernel
def collect(raw: Array, reward: int, rewards: Array, points: Array, scores: Array) -> int:
    """Empty the tally into the arrays, and return the number of blocked rounds."""
    game = raw.view(GAME)[0]
    write_rewards(game, reward, rewards)
    for seat in range(len(points)):
        points[seat] = game["tally"]["points"][seat]
        scores[seat] = game["public"]["scores"][seat]
    blocked = game["tally"]["blocked"]
    clear_tally(game)
    return blocked


@short_kernel
def copy_sight(raw: Array, seat: int, sight: Array) -> None:
    look(raw.view(GAME)[0], seat, sight.view(SIGHT)[0])


@short_kernel
def sight_legal(raw: Array) -> Legal:
    sight = raw.view(SIGHT)[0]
    return legal_for(sight["public"], sight["hand"][0]) if sight["owes"] else (0, 0, 0)


@short_kernel
def sight_observation(raw: Array, observation: Array) -> None:
    sight = raw.view(SIGHT)[0]
    write_observation(sight["public"], sight["hand"], sight["seat"], observation)


@short_kernel
def sample(sight: Array, raw: Array, work: Array, stream: Array) -> None:
    sample_game(sight.view(SIGHT)[0], raw.view(GAME)[0], work.view(WORK)[0], stream)
