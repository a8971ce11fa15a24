"""Reading a runner's games without moving them."""

from typing import NamedTuple

import numpy as np

from spoons_env._compile import kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import cpu
from spoons_env.batch.step.buffers import CALLER, LANE
from spoons_env.batch.step.redrawn import RedrawnGame, RedrawnLog
from spoons_env.cards import NAMES
from spoons_env.engine.dealing import begin_match, clear_tally, deal
from spoons_env.engine.entry import NO_JOURNAL
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.moves import move
from spoons_env.engine.state import GAME, OVER, SEATS, Array, players
from spoons_env.events import Kind
from spoons_env.game import Game
from spoons_env.rules import MIN_PLAYERS


class Past(NamedTuple):
    """The finished rounds and races of the games' episodes. A game's races are in order of play."""

    points: Array
    """(n, rounds, seats): penalty points, with -1 for a round or a seat that a game lacks."""
    race_game: Array
    """For each race, its game's row."""
    race_round: Array
    """Its round, counted from 0."""
    race_loser: Array
    """The seat that was left without a spoon."""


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


def lineups(runner: Runner) -> np.ndarray:
    runner.check_under_way()
    return runner.buffers.lane("lineup")[:, : runner.width].astype(np.int64)


@kernel
def _deal_again(raw_games: Array, raw_journal: Array) -> None:
    games = raw_games.view(GAME)
    for row in range(len(games)):
        begin_match(games[row], games[row]["secret"]["seed"])
        deal(games[row], raw_journal.view(JOURNAL)[0])


@kernel
def _replay(
    raw_games: Array, raw_lanes: Array, moves: Array, raw_journal: Array, out: tuple[Array, ...]
) -> int:
    """Returns how many races there were."""
    games, lanes = raw_games.view(GAME), raw_lanes.view(LANE)
    journal, past, races = raw_journal.view(JOURNAL)[0], Past(*out), 0
    for row in range(len(games)):
        game = games[row]
        tally = game["tally"]
        clear_tally(game)
        for packed in moves[row, : lanes[row]["move_count"]]:
            number = game["public"]["round"]
            move(game, journal, packed % SEATS, packed // SEATS)
            if not (tally["rounds"] or tally["races"]):
                continue
            for seat in range(players(game["public"])):
                if tally["rounds"] and number < past.points.shape[1]:
                    past.points[row, number, seat] = tally["points"][seat]
                if tally["races_lost"][seat]:
                    past.race_game[races], past.race_round[races] = row, number
                    past.race_loser[races] = seat
                    races += 1
            clear_tally(game)
    return races


def past(runner: Runner) -> Past:
    """Replay every game's moves from its opening."""
    runner.check_under_way()
    buffers, logs = runner.buffers, runner.move_logs
    if not runner.records or logs.lost(buffers).any():
        raise ValueError(
            "The games' earlier rounds are not known. Make the batch with records=True, and "
            "start it from deals or from games that have their moves."
        )
    games = buffers.games.copy()
    _deal_again(games, NO_JOURNAL)
    for row in logs.openings(buffers):
        log = logs.move_log(buffers, row)
        games.reshape(runner.count, -1)[row] = log.first_state()  # type: ignore[union-attr]
    now = buffers.games.view(GAME)["public"]
    rounds = (now["round"] + (now["phase"] == OVER)).max()
    points = np.full((runner.count, rounds, runner.width), -1, np.int32)
    redrawn, lanes = list(logs.redraws(buffers)), buffers.lanes.copy()
    lanes.view(LANE)["move_count"][redrawn] = 0  # only their logs can replay these
    # A race takes a pick from each player, unless it was under way at the opening.
    most = int(buffers.lane("move_count").sum()) // MIN_PLAYERS + runner.count
    races = np.empty((len(Past._fields) - 1, most), np.int32)
    count = _replay(games, lanes, buffers.moves, NO_JOURNAL, (points, *races))
    more = []
    for row in redrawn:
        game, first = copy_game(runner, row), games.view(GAME)["public"]["round"][row]
        scored = 0
        for event in game.events():
            number = first + scored // game.rules.num_players
            if event.kind == Kind.SCORE:
                points[row, number, event.actor], scored = event.value, scored + 1
            elif event.kind == Kind.RACE_LOST:
                more.append((row, number, event.actor))
    return Past(points, *np.column_stack([races[:, :count], *np.array(more, np.int32)]))


def copy_game(runner: Runner, row: int) -> Game:
    """Copy one game, with its players' names, and with its past if the moves are kept."""
    runner.check_under_way()
    state = runner.buffers.state(row)
    if move_log := runner.move_logs.move_log(runner.buffers, row):
        kind = RedrawnGame if isinstance(move_log, RedrawnLog) else Game
        game = kind._holding(move_log, state.copy(), len(move_log.moves))
    else:
        game = Game._at(state, is_whole=False)
    adapters = runner.seating.adapters
    lineup = runner.buffers.lane("lineup")[row, : game.rules.num_players]
    game.names = ["caller" if code == CALLER else adapters[code].name for code in lineup]
    return game
