"""Seeding a runner's games, and starting their episodes: from a deal, a `Game` or a `View`."""

from collections.abc import Sequence

import numpy as np

from spoons_env._checks import MAX_SEED, listed, whole
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import episodes
from spoons_env.batch.step.buffers import TO_START
from spoons_env.batch.step.move_logs import pack_moves
from spoons_env.batch.step.outputs import Step
from spoons_env.batch.step.redrawn import RedrawnLog
from spoons_env.engine import entry
from spoons_env.engine.sampling import WORK, set_beliefs
from spoons_env.engine.state import GAME, blank
from spoons_env.game import Game, View
from spoons_env.game.setups import NO_SET_UP, SetUp


def checked_roots(seed: object, count: int) -> np.ndarray:
    """Take one seed for all the games or one for each, and return one for each."""
    is_array = isinstance(seed, np.ndarray) and seed.dtype.kind in "iu" and seed.shape == (count,)
    is_list = isinstance(seed, list | tuple | range) and len(seed) == count
    if is_array or (is_list and set(map(type, seed)) <= {int}):  # type: ignore[call-overload]
        given = np.asarray(seed)  # checking each seed alone would cost more than a branch
        if given.dtype.kind in "iu" and given.min(initial=0) >= 0:
            return given.astype(np.uint64)
    roots = np.empty(count, np.uint64)
    if not (isinstance(seed, list | tuple | range) or np.ndim(seed)):  # type: ignore[arg-type]
        episodes.spread_seed(np.uint64(whole("seed", seed, 0, MAX_SEED)), roots)
        return roots
    seeds = listed("seed", seed)
    if len(seeds) != count:
        raise ValueError(f"Give one seed, or one for each of {count} games, not {len(seeds)}.")
    roots[:] = [whole("seed", each, 0, MAX_SEED) for each in seeds]
    return roots


def seed_games(runner: Runner, seed: object, rows: np.ndarray | None = None) -> None:
    """Give these games new roots, from one seed or one each, and count their episodes from 0."""
    rows = runner.all_rows if rows is None else rows
    runner.buffers.lane("root")[rows] = checked_roots(seed, len(rows))
    runner.buffers.lane("episode")[rows] = 0


def abandon(runner: Runner, rows: np.ndarray) -> None:
    """Have the next step ignore these games' actions, and start their next episodes."""
    runner.buffers.lane("status")[rows] = TO_START


def open_lanes(runner: Runner) -> None:
    """Begin an episode in every row, with the game that has been put there."""
    episodes.open_lanes(tuple(runner.buffers), runner.all_rows, entry.NO_JOURNAL)


def advance(runner: Runner, out: Step | None = None, rows: np.ndarray | None = None) -> Step:
    """Advance new games to their first decision."""
    return runner.step(np.zeros(runner.count, np.int64), out, rows)


def deal(
    runner: Runner,
    set_up: SetUp = NO_SET_UP,
    out: Step | None = None,
    rows: np.ndarray | None = None,
) -> Step:
    """Start the next episode of every game, or only that of `rows`, which it writes into `out`."""
    runner.check_idle()
    rows = runner.all_rows if rows is None else rows
    abandon(runner, rows)
    if set_up.parts:
        for row in rows.tolist():
            _lay_out(runner, row, set_up)
    return advance(runner, out, rows)


def _lay_out(runner: Runner, row: int, set_up: SetUp) -> None:
    buffers = runner.buffers
    seed = entry.seed_of_episode(buffers.lane("root")[row], int(buffers.lane("episode")[row]))
    journal = buffers.new_journal()
    buffers.event_totals[row] = 0
    set_up.start(buffers.state(row), journal, seed)
    episodes.open_lanes(tuple(buffers), np.array([row]), journal)
    runner.move_logs.begin(buffers, row, (seed, set_up))


def start_from(runner: Runner, starts: Sequence[tuple[Game | View, np.ndarray]]) -> Step:
    """Start each position in its rows. `Rulebook.checked_starts` gives the pairs."""
    runner.check_idle()
    # Each game is cloned, so that no other thread can move it on meanwhile.
    games = [(start.clone(), rows) for start, rows in starts if isinstance(start, Game)]
    views = [(start, rows) for start, rows in starts if isinstance(start, View)]
    joined, lost = np.zeros((2, runner.count), bool)
    for game, rows in games:
        lost[rows] = not game._move_log.is_whole
        joined[rows] = lost[rows] | bool(game._moves_made)
    if lost.any():
        runner.seating.check_none_remembers()

    runner.under_way = False
    buffers = runner.buffers
    buffers.event_totals[:] = 0
    work, stream = blank(WORK), np.zeros(1, np.uint64)
    for view, rows in views:
        set_beliefs(work, view._beliefs)
        episodes.sample_view(view._raw, buffers.games, buffers.lanes, rows, work, stream)
    for game, rows in games:
        episodes.copy_game(game._state, buffers.games, buffers.lanes, rows)
    open_lanes(runner)

    runner.move_logs.mark(buffers, joined, lost)
    if buffers.keeps_moves:
        for row, state in enumerate(buffers.games.reshape(-1, GAME.itemsize).copy()):
            runner.move_logs.begin(buffers, row, state)
    for game, rows in games:
        if buffers.events.size:
            _copy_events(runner, game, rows)
        if buffers.keeps_moves:
            _copy_moves(runner, game, rows)
    return advance(runner)


def _copy_events(runner: Runner, game: Game, rows: np.ndarray) -> None:
    buffers = runner.buffers
    depth = buffers.events.shape[2]
    for seat in range(game.rules.num_players):
        seen = game._move_log.history(seat, game._moves_made)
        places = np.arange(len(seen))[-depth:] % depth
        buffers.events[rows[:, None], seat, places] = seen[-depth:]
        buffers.event_totals[rows, seat] = len(seen)


def _copy_moves(runner: Runner, game: Game, rows: np.ndarray) -> None:
    moves = pack_moves(game._moves)
    runner.buffers = runner.buffers.with_room_for(len(moves))
    runner.buffers.moves[rows, : len(moves)] = moves
    runner.buffers.lane("move_count")[rows] = len(moves)
    log = game._move_log
    redraws = log.redraws_by(len(moves)) if isinstance(log, RedrawnLog) else ()
    for row in rows.tolist():
        runner.move_logs.begin(runner.buffers, row, log.opening, redraws)
