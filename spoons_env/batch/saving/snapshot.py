"""A batch's games as bytes, and back. Bytes may come from a stranger, so they are checked first."""

import json
from collections.abc import Mapping

import numpy as np

from spoons_env._checks import MAX_SEED, flag, whole
from spoons_env._compile import kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch import starts
from spoons_env.batch.runner import Runner
from spoons_env.batch.saving import archives
from spoons_env.batch.saving.validate import is_valid
from spoons_env.batch.step import episodes
from spoons_env.batch.step.buffers import Buffers
from spoons_env.batch.step.outputs import Step
from spoons_env.batch.step.redrawn import Redraw, Redraws
from spoons_env.engine.dealing import deal
from spoons_env.engine.entry import NO_JOURNAL
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import DECK, GAME, SEATS, Array, new_games
from spoons_env.game.move_log import Opening
from spoons_env.game.setups import SetUp
from spoons_env.game.view import stored_rules
from spoons_env.rules import HOUSE_RULES, Rules

Saved = Mapping[str, np.ndarray]
_OF_A_LANE = ("root", "episode", "asked", "unseen", "draws")
_NOT_IN_VERSION_1 = (*HOUSE_RULES, "copies")
_NOT_IN_VERSION_2 = ("game.secret.turned_over", "origin.secret.turned_over", "lane.draws")
_OTHER_BATCH = (
    "This was saved from a batch with another number of games, other rules or another length "
    "of history. Restore it into a batch that was made with the same arguments."
)
_INVALID = "These saved games could not have been played. Save the batch again."


def _fields(games: np.ndarray, prefix: str) -> dict[str, np.ndarray]:
    """Return a view of each field of the games, under the name that the format has for it."""
    fields = archives.leaf_fields(games.view(GAME), prefix)
    return {name.replace("to_act", "owing"): field for name, field in fields}


def _arrays(buffers: Buffers) -> dict[str, np.ndarray]:
    arrays = _fields(buffers.games, "game")
    arrays |= {f"lane.{name}": buffers.lane(name) for name in _OF_A_LANE}
    return arrays | {"events": buffers.events, "event_totals": buffers.event_totals}


def _pasts(runner: Runner) -> dict[str, np.ndarray]:
    """Return the openings and the moves, from which players' memories can be made again."""
    buffers, move_logs = runner.buffers, runner.move_logs
    # Unless something needs them they are left out, so that a save is the same on every device.
    kept = runner.records or runner.seating.reads_the_past or runner.advised_from_memory
    arrays = {
        "past.joined": move_logs.joined(buffers) & kept,
        "past.lost": move_logs.lost(buffers) | (not kept),
    }
    openings = move_logs.openings(buffers) if kept else {}
    sizes = buffers.lane("move_count") if kept else np.zeros(runner.count, np.int32)
    moves = buffers.moves[np.arange(buffers.moves.shape[1]) < sizes[:, None]]
    placed, dealt = {}, []
    for row, opening in openings.items():
        if isinstance(opening, np.ndarray):
            placed[row] = opening
        else:
            seed, set_up = opening
            dealt.append((row, seed, set_up.parts))
    arrays |= {"past.sizes": sizes, "past.moves": moves, "past.dealt": np.array(json.dumps(dealt))}
    if redraws := move_logs.redraws(buffers) if kept else {}:
        arrays["past.redrawn"] = np.array(json.dumps([*redraws.items()]))
    if placed:
        arrays["past.placed"] = np.array([*placed])
        arrays |= _fields(np.concatenate([*placed.values()]), "origin")
    return arrays


def save(runner: Runner) -> bytes:
    runner.check_under_way()
    return archives.pack("Batch", _arrays(runner.buffers) | _pasts(runner))


def _fill(arrays: Saved, saved: Saved, drawn_sizes: list[int]) -> None:
    """Copy the saved arrays into `arrays`, whose shapes, types and rules they must match."""
    for name, array in arrays.items():
        found = saved.get(name, np.zeros_like(array) if name in _NOT_IN_VERSION_2 else None)
        if found is None and (rule := name.rpartition(".rules.")[2]) in _NOT_IN_VERSION_1:
            found = np.full_like(array, new_games(Rules()).view(GAME)["public"]["rules"][rule])
        if found is None or (found.shape, found.dtype) != (array.shape, array.dtype):
            raise ValueError(_OTHER_BATCH)
        if name.endswith(".num_players") and drawn_sizes:
            fits = bool(np.isin(found, drawn_sizes).all())
        elif ".rules." in name:  # a logarithm may be rounded otherwise on another machine
            fits = np.allclose(found, array, 2e-7) if ".log_" in name else (found == array).all()
        else:
            fits = True
        if not fits:
            raise ValueError(_OTHER_BATCH)
        array[...] = found


def _openings(saved: Saved, games: np.ndarray) -> dict[int, Opening]:
    openings: dict[int, Opening] = {}
    for row, seed, parts in json.loads(str(saved["past.dealt"])):
        game = games.view(GAME).ravel()[whole("A row", row, 0, len(games) - 1)]
        rules = stored_rules(game["public"])
        openings[row] = whole("A seed", seed, 0, MAX_SEED), SetUp.checked(rules, parts)
    if len(rows := saved.get("past.placed", np.zeros(0, int))):
        placed = games[rows]
        _fill(_fields(placed.ravel(), "origin"), saved, [])
        if not is_valid(placed.ravel().view(GAME)):
            raise ValueError("its first positions are not sound")
        openings |= dict(zip(rows.tolist(), placed, strict=True))
    return openings


def _redraws(saved: Saved) -> dict[int, Redraws]:
    def checked(moves: object, seed: object, keeps_stock: object) -> Redraw:
        numbers = whole("A move", moves, 0, 2**31), whole("A seed", seed, 0, MAX_SEED)
        return Redraw(*numbers, flag("A stock's order", keeps_stock))

    try:
        listed = json.loads(str(saved.get("past.redrawn", "[]")))
        return {row: tuple(checked(*each) for each in made) for row, made in listed}
    except (ValueError, TypeError, RecursionError):
        raise ValueError(_INVALID) from None


@kernel
def _deal_rounds_again(raw_games: Array, raw_journal: Array) -> None:
    games = raw_games.view(GAME)
    for row in range(len(games)):
        deal(games[row], raw_journal.view(JOURNAL)[0])


def _find_turned_stocks(raw_games: Array) -> None:
    """Before version 3 these were not marked. Take any stock that its deal did not make."""
    games = raw_games.view(GAME)
    if not (never_shuffled := ~games["public"]["rules"]["reshuffle"]).any():
        return
    dealt = raw_games.copy()
    _deal_rounds_again(dealt, NO_JOURNAL)
    in_stock = np.arange(DECK) < games["public"]["stock_size"][:, None]
    differs = in_stock & (games["secret"]["stock"] != dealt.view(GAME)["secret"]["stock"])
    games["secret"]["turned_over"] = never_shuffled & differs.any(axis=1)


def _read_pasts(saved: Saved, buffers: Buffers) -> tuple[dict[int, Opening], Saved]:
    """Read the openings and the moves. Version 1 has none, so its matches begin where saved."""
    games = buffers.games.reshape(-1, GAME.itemsize)
    like = {"joined": np.zeros(len(games), bool), "lost": np.zeros(len(games), bool)}
    like |= {"sizes": np.zeros(len(games), np.int32)}
    if "past.moves" not in saved:
        return dict(enumerate(games.copy())), like | {"moves": np.zeros(0, np.int16)}
    try:
        _fill({f"past.{name}": array for name, array in like.items()}, saved, [])
        sizes, moves = like["sizes"], saved["past.moves"]
        seats = buffers.games.view(GAME)["public"]["rules"]["num_players"]
        if sizes.min() < 0 or (moves.shape, moves.dtype) != ((sizes.sum(),), np.int16):
            raise ValueError("its moves do not add up")
        actions, movers = np.divmod(moves, SEATS)
        if ((actions < 0) | (actions >= NUM_ACTIONS) | (movers >= seats.repeat(sizes))).any():
            raise ValueError("it has moves that are none")
        return _openings(saved, games), like | {"moves": moves}
    except (ValueError, TypeError, LookupError, RecursionError):
        raise ValueError(_INVALID) from None


def restore(runner: Runner, data: bytes) -> Step:
    runner.check_idle()
    saved = archives.unpack("Batch", data)
    buffers = Buffers(*map(np.copy, runner.buffers))._replace(games=runner.rulebook.new_games())
    _fill(_arrays(buffers), saved, runner.rulebook.drawn_sizes)
    if not is_valid(buffers.games.view(GAME)) or (buffers.event_totals < 0).any():
        raise ValueError(_INVALID)
    if "game.secret.turned_over" not in saved:
        _find_turned_stocks(buffers.games)
    openings, past = _read_pasts(saved, buffers)
    redraws = _redraws(saved)
    if past["lost"].any():
        runner.seating.check_none_remembers()
    runner.buffers = buffers
    buffers.lane("episode")[:] -= 1  # so that the pools draw the members that they had
    starts.open_lanes(runner)
    for name in ("asked", "unseen"):
        buffers.lane(name)[:] = saved[f"lane.{name}"]
    if "lane.draws" in saved:  # a branch's members were drawn from an earlier root
        buffers.lane("draws")[:] = saved["lane.draws"]
        episodes.seat_players(buffers.lanes, buffers.pools)
    runner.move_logs.mark(buffers, past["joined"] | past["lost"], past["lost"])
    if buffers.keeps_moves:
        runner.buffers = buffers.with_room_for(int(past["sizes"].max()))
        buffers.lane("move_count")[:] = past["sizes"]
        moves = runner.buffers.moves
        moves[np.arange(moves.shape[1]) < past["sizes"][:, None]] = past["moves"]
        for row, opening in openings.items():
            runner.move_logs.begin(buffers, row, opening, redraws.get(row, ()))
    return starts.advance(runner)
