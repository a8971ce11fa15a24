"""Beginning a lane's episode: from the deal, from a game, or from a sample of a view."""

import numpy as np

from spoons_env._compile import compiled, inlined, kernel
from spoons_env.batch.lanes import FIRST_POOL, LANE, TO_RUN, Lane
from spoons_env.engine.dealing import clear_tally, seed_seats
from spoons_env.engine.sampling import WORK, sample_game
from spoons_env.engine.state import GAME, SEATS, SIGHT, Array
from spoons_env.engine.streams import derive, episode_seed

# The indices from which an episode's seed derives these. The game's own count up from 0.
TABLE_SIZE, _FIRST_DRAW = -1, -2


@inlined
def _drawn(lane: Lane, seat: int, cumulative: Array) -> int:
    """A pool's member for this seat in the lane's current episode."""
    bits = derive(episode_seed(lane["root"], lane["episode"] - 1), _FIRST_DRAW - seat)
    draw, member = np.int64(bits >> np.uint64(11)) * 2.0**-53, 0
    while draw >= cumulative[member]:
        member += 1
    return member


@compiled
def open_lane(lane: Lane, pools: Array) -> None:
    lane["episode"] += 1
    lane["started"] += 1
    lane["asked"] = lane["trail_size"] = 0
    lane["unseen"], lane["status"] = True, TO_RUN
    for seat in range(SEATS):
        code = lane["seated"][seat]
        is_pool = code <= FIRST_POOL
        lane["lineup"][seat] = _drawn(lane, seat, pools[FIRST_POOL - code]) if is_pool else code


@kernel
def open_lanes(raw_lanes: Array, rows: Array, pools: Array) -> None:
    """For games that have been put in place already."""
    for row in rows:
        open_lane(raw_lanes.view(LANE)[row], pools)


@kernel
def draw_members(raw_lanes: Array, cumulative: Array, members: Array) -> None:
    """For the seat that must choose in each game."""
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        members[row] = _drawn(lanes[row], int(np.int64(lanes[row]["seat"])), cumulative)


@kernel
def copy_game(source: Array, raw_games: Array, raw_lanes: Array) -> None:
    """The copies share the game's own luck, but their players' random choices differ."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for row in range(len(games)):
        games[row] = source.view(GAME)[0]
        clear_tally(games[row])
        seed_seats(games[row], episode_seed(lanes[row]["root"], lanes[row]["episode"]))


@kernel
def sample_view(
    sight: Array, raw_games: Array, raw_lanes: Array, work: Array, stream: Array
) -> None:
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for row in range(len(games)):
        stream[0] = episode_seed(lanes[row]["root"], lanes[row]["episode"])
        sample_game(sight.view(SIGHT)[0], games[row], work.view(WORK)[0], stream)
