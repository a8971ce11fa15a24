"""A batch's games as bytes, and back. Bytes may come from a stranger, so they are checked first."""

import json
from collections.abc import Mapping

import numpy as np

from spoons_env._checks import MAX_SEED, whole
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch import archives
from spoons_env.batch.lanes import Memory
from spoons_env.batch.runner import Runner
from spoons_env.batch.soundness import is_sound
from spoons_env.batch.steps import Step
from spoons_env.chronicle import Origin
from spoons_env.engine.state import GAME, SEATS, new_games
from spoons_env.rules import HOUSE_RULES, Rules
from spoons_env.setups import SetUp
from spoons_env.view import stored_rules

Saved = Mapping[str, np.ndarray]
_OF_A_LANE = ("root", "episode", "asked", "unseen")
_NOT_IN_VERSION_1 = (*HOUSE_RULES, "copies")
_OTHER_BATCH = (
    "This was saved from a batch with another number of games, other rules or another length "
    "of history. Restore it into a batch that was made with the same arguments."
)
_UNSOUND = "These saved games could not have been played. Save the batch again."


def _fields(games: np.ndarray, prefix: str) -> dict[str, np.ndarray]:
    """Views, under the names that the format has for them."""
    fields = archives.leaves(games.view(GAME), prefix)
    return {name.replace("to_act", "owing"): field for name, field in fields}


def _arrays(memory: Memory) -> dict[str, np.ndarray]:
    arrays = _fields(memory.games, "game")
    arrays |= {f"lane.{name}": memory.lane(name) for name in _OF_A_LANE}
    return arrays | {"events": memory.events, "event_totals": memory.event_totals}


def _pasts(runner: Runner) -> dict[str, np.ndarray]:
    """From which players' memories can be made again."""
    memory, pasts, kept = runner.memory, runner.pasts, runner.needs_its_past
    arrays = {
        "past.joined": pasts.joined(memory) & kept,
        "past.lost": pasts.lost(memory) | (not kept),
    }
    origins, sizes = (
        pasts.origins(memory) if kept else {},
        memory.lane("trail_size") * np.int32(kept),
    )
    moves = memory.trails[np.arange(memory.trails.shape[1]) < sizes[:, None]]
    placed = {row: at for row, at in origins.items() if isinstance(at, np.ndarray)}
    dealt = [(row, at[0], at[1].parts) for row, at in origins.items() if isinstance(at, tuple)]
    arrays |= {"past.sizes": sizes, "past.moves": moves, "past.dealt": np.array(json.dumps(dealt))}
    if placed:
        arrays["past.placed"] = np.array([*placed])
        arrays |= _fields(np.concatenate([*placed.values()]), "origin")
    return arrays


def save(runner: Runner) -> bytes:
    runner.check_under_way()
    return archives.pack("Batch", _arrays(runner.memory) | _pasts(runner))


def _fill(arrays: Saved, saved: Saved, drawn_sizes: list[int]) -> None:
    """The arrays hold the rules that the saved ones must have."""
    for name, array in arrays.items():
        found = saved.get(name)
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


def _origins(saved: Saved, games: np.ndarray) -> dict[int, Origin]:
    origins: dict[int, Origin] = {}
    for row, seed, parts in json.loads(str(saved["past.dealt"])):
        rules = stored_rules(
            games.view(GAME).ravel()[whole("A row", row, 0, len(games) - 1)]["public"]
        )
        origins[row] = whole("A seed", seed, 0, MAX_SEED), SetUp.checked(rules, parts)
    if len(rows := saved.get("past.placed", np.zeros(0, int))):
        placed = games[rows]
        _fill(_fields(placed.ravel(), "origin"), saved, [])
        if not is_sound(placed.ravel().view(GAME)):
            raise ValueError("its first positions are not sound")
        origins |= dict(zip(rows.tolist(), placed, strict=True))
    return origins


def _read_pasts(saved: Saved, memory: Memory) -> tuple[dict[int, Origin], Saved]:
    """Without any, as in version 1, each match is taken to begin where it was saved."""
    games = memory.games.reshape(-1, GAME.itemsize)
    like = {"joined": np.zeros(len(games), bool), "lost": np.zeros(len(games), bool)}
    like |= {"sizes": np.zeros(len(games), np.int32)}
    if "past.moves" not in saved:
        return dict(enumerate(games.copy())), like | {"moves": np.zeros(0, np.int16)}
    try:
        _fill({f"past.{name}": array for name, array in like.items()}, saved, [])
        sizes, moves = like["sizes"], saved["past.moves"]
        seats = memory.games.view(GAME)["public"]["rules"]["num_players"]
        if sizes.min() < 0 or (moves.shape, moves.dtype) != ((sizes.sum(),), np.int16):
            raise ValueError("its moves do not add up")
        if (
            (moves < 0) | (moves // SEATS >= NUM_ACTIONS) | (moves % SEATS >= seats.repeat(sizes))
        ).any():
            raise ValueError("it has moves that are none")
        return _origins(saved, games), like | {"moves": moves}
    except (ValueError, TypeError, LookupError, RecursionError):
        raise ValueError(_UNSOUND) from None


def restore(runner: Runner, data: bytes) -> Step:
    runner.check_idle()
    saved = archives.unpack("Batch", data)
    memory = Memory(*map(np.copy, runner.memory))._replace(games=runner.rulebook.new_games())
    _fill(_arrays(memory), saved, runner.rulebook.drawn_sizes)
    if not is_sound(memory.games.view(GAME)) or (memory.event_totals < 0).any():
        raise ValueError(_UNSOUND)
    origins, past = _read_pasts(saved, memory)
    if past["lost"].any():
        runner.seating.check_none_remembers()
    runner.memory = memory
    memory.lane("episode")[:] -= 1  # so that the pools draw the members that they had
    runner.open_lanes()
    for name in ("asked", "unseen"):
        memory.lane(name)[:] = saved[f"lane.{name}"]
    runner.pasts.mark(memory, past["joined"] | past["lost"], past["lost"])
    if memory.trails.size:
        runner.lengthen_trails(int(past["sizes"].max()))
        trails, memory.lane("trail_size")[:] = runner.memory.trails, past["sizes"]
        trails[np.arange(trails.shape[1]) < past["sizes"][:, None]] = past["moves"]
        for row, origin in origins.items():
            runner.pasts.begin(memory, row, origin)
    return runner.run_on()
