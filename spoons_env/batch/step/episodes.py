"""Beginning a lane's episode: from the deal, from a game, or from a sample of a view."""

import numpy as np

from spoons_env._compile import compiled, inlined, kernel
from spoons_env.batch.step.buffers import FIRST_POOL, LANE, PLACED, Lane, Plan, as_records
from spoons_env.batch.step.history import record_events
from spoons_env.engine.dealing import begin_match, clear_tally, deal, redraw_luck, seed_seats
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.sampling import WORK, sample_game
from spoons_env.engine.state import GAME, OVER, SEATS, SIGHT, Array, Journal, State, players
from spoons_env.engine.streams import derive, episode_seed

# The indices from which an episode's seed derives these. The game's own count up from 0.
_TABLE_SIZE, _FIRST_DRAW = -1, -2
_BRANCH = -1  # from a seed, so that a branch does not repeat the batch that has the same seed


@kernel
def spread_seed(seed: np.uint64, roots: Array) -> None:
    for row in range(len(roots)):
        roots[row] = derive(seed, row)


@inlined
def player_for(lane: Lane, seat: int, seated: int, pools: Array) -> int:
    """Return the policy that is seated. From a pool, draw the member for this seat and episode."""
    if seated > FIRST_POOL:
        return int(np.int64(seated))
    bits = derive(lane["draws"], _FIRST_DRAW - seat)
    draw = np.int64(bits >> np.uint64(11)) * 2.0**-53  # uniform in [0, 1)
    low, high = 0, pools.shape[1] - 1
    while low < high:  # bisect for the first member whose cumulative chance is above the draw
        middle = (low + high) >> 1
        if draw >= pools[FIRST_POOL - seated, middle]:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _seat_players(lane: Lane, pools: Array) -> None:
    for seat in range(SEATS):
        lane["lineup"][seat] = player_for(lane, seat, lane["seated"][seat], pools)


@kernel
def seat_players(raw_lanes: Array, pools: Array) -> None:
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        _seat_players(lanes[row], pools)


@compiled
def _open_lane(game: State, lane: Lane, pools: Array) -> None:
    lane["draws"] = episode_seed(lane["root"], lane["episode"])
    lane["episode"] += 1
    lane["started"] += 1
    lane["asked"] = lane["move_count"] = 0
    lane["unseen"], lane["status"] = True, PLACED
    public, tally = game["public"], game["tally"]  # a restored game may have rounds to report
    lane["round"] = public["round"] + (public["phase"] == OVER) - tally["rounds"]
    for seat in range(SEATS):
        lane["scores"][seat] = public["scores"][seat] - tally["points"][seat]
    _seat_players(lane, pools)


@compiled
def deal_episode(game: State, lane: Lane, plan: Plan, pools: Array, journal: Journal) -> None:
    seed = episode_seed(lane["root"], lane["episode"])
    if plan["size_count"]:
        choice = derive(seed, _TABLE_SIZE) % np.uint64(plan["size_count"])
        game["public"]["rules"]["num_players"] = plan["table_sizes"][choice]
    begin_match(game, seed)
    deal(game, journal)
    _open_lane(game, lane, pools)


@kernel
def open_lanes(raw: tuple[Array, ...], rows: Array, raw_journal: Array) -> None:
    """Begin episodes with games that are already in place. The journal has the first one's deal."""
    buffers, journal = as_records(raw), raw_journal.view(JOURNAL)[0]
    for row in rows:
        game = buffers.games[row]
        _open_lane(game, buffers.lanes[row], buffers.pools)
        if journal["count"]:
            rings, totals = buffers.events[row], buffers.event_totals[row]
            record_events(journal, players(game["public"]), rings, totals)


@kernel
def copy_game(source: Array, raw_games: Array, raw_lanes: Array, rows: Array) -> None:
    """Copy a game into these rows. They share its luck, but not its players' random choices."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for index in range(len(rows)):
        row = int(rows[index])
        games[row] = source.view(GAME)[0]
        clear_tally(games[row])
        seed_seats(games[row], episode_seed(lanes[row]["root"], lanes[row]["episode"]))


@kernel
def redraw_rows(raw_games: Array, raw_lanes: Array, seeds: Array) -> None:
    """Give each row new luck, for the rest of this episode and for all the later ones."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for row in range(len(games)):
        game, root = games[row], derive(seeds[row], _BRANCH)
        lanes[row]["root"], lanes[row]["episode"] = root, 1
        redraw_luck(game, episode_seed(root, 0), game["secret"]["turned_over"])


@kernel
def sample_view(
    sight: Array, raw_games: Array, raw_lanes: Array, rows: Array, work: Array, stream: Array
) -> None:
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    for index in range(len(rows)):
        row = int(rows[index])
        stream[0] = episode_seed(lanes[row]["root"], lanes[row]["episode"])
        sample_game(sight.view(SIGHT)[0], games[row], work.view(WORK)[0], stream)
