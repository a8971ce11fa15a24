"""A seat's notes on its rivals, and the features of a decision in their light."""

from typing import Any

import numpy as np

from spoons_env import actions
from spoons_env._compile import inlined, kernel
from spoons_env.cards import JACK
from spoons_env.engine.bits import of_rank
from spoons_env.engine.observation import AT
from spoons_env.engine.state import SEATS, SPOONS, Array, blank, record
from spoons_env.engine.vectors import clear
from spoons_env.features import api, habits, recalled, table, tells
from spoons_env.features.api import Features
from spoons_env.features.moves import describe_move
from spoons_env.features.position import describe_position
from spoons_env.features.reading import READING, Reading, read_hands, read_standings
from spoons_env.features.recalled import GUESSES
from spoons_env.features.table import Record

# A resumable run stores these bytes, so their layout may not change.
_NOTES = record(("heard", "i8"), ("tells", tells.TELLS), ("habits", habits.HABITS))
NOTES_SIZE = _NOTES.itemsize // 4
"""The floats that one seat's notes take."""
HISTORY = 128
"""More events than this seldom pass between two of a seat's decisions."""
_POSITION, _MOVE = table.POSITION.dtype, table.RECALLED_MOVE.dtype
_POSITION_SIZE, _MOVE_SIZE = table.POSITION.size, table.RECALLED_MOVE.size
_JACKS = of_rank(JACK)


@inlined
def _catch_up(notes: Record, likelihoods: Array, count: int, history: Array, total: int) -> None:
    if notes["heard"] == 0:
        habits.begin(notes["habits"])
    news = total - notes["heard"]
    if not 0 <= news <= len(history):  # then the cards are read afresh from the next deal
        news, notes["tells"]["follows"], notes["habits"]["taken"] = len(history), False, 0
    for index in range(len(history) - news, len(history)):
        event = tells.event_at(history, index, count)
        tells.hear_deed(notes["tells"], likelihoods, count, event)
        tells.hear_outcome(notes["tells"], count, event)
        habits.hear(notes["habits"], count, event)
    notes["heard"] = total


@inlined
def _read(seen: Array, read: Reading, notes: Record, seats: Array, guesses: Record) -> None:
    recalled.guess_hands(seen, read, notes["tells"], seats, guesses)
    read_standings(read)
    if seen[AT.phase + SPOONS] or read["once"] & _JACKS:
        recalled.guess_picks(read, notes["habits"], seats, guesses)


@kernel
def _fill(
    choices: tuple[Array, ...],
    rows: Array,
    all_notes: Array,
    likelihoods: Array,
    scratch: tuple[Array, Array],
    arrays: tuple[Array, ...],
) -> int:
    """Returns the number of moves, or -1 if a row is no observation."""
    (observations, masks, slots, seats, history, totals), out = choices, Features(*arrays)
    read, guesses = scratch[0].view(READING)[0], scratch[1].view(GUESSES)[0]
    listed = moves = 0
    for index, row in enumerate(rows):
        seen, last, first_listed, first_move = observations[row], -1, listed, moves
        if not api.in_space(seen):
            return -1
        notes = all_notes[slots[row]].view(_NOTES)[0]
        read_hands(seen, read)
        _catch_up(notes, likelihoods, read["count"], history[row], totals[row])
        _read(seen, read, notes, seats[row], guesses)
        clear(out.positions[index], _POSITION_SIZE)
        describe_position(seen, read, out.positions[index].view(_POSITION)[0])
        for action in range(actions.NUM_ACTIONS):
            if not masks[row, action]:
                continue
            is_spoon = actions.FIRST_SPOON <= action < actions.CALL_RANK
            if (kind := -2 - action if is_spoon else api.move_kind(action)) != last:
                clear(out.moves[moves], _MOVE_SIZE)
                move, last = out.moves[moves].view(_MOVE)[0], kind
                if is_spoon:
                    recalled.describe_spoon(seen, read, guesses, action - actions.FIRST_SPOON, move)
                elif action < actions.FIRST_SPOON:
                    lead = describe_move(seen, read, action, move)
                    recalled.describe_lead(read, guesses, action, lead, move)
                moves += 1
            out.actions[listed], out.move_of[listed] = action, moves - first_move - 1
            listed += 1
        out.action_counts[index], out.move_counts[index] = listed - first_listed, moves - first_move
    return moves


def checked(choices: Any, notes: Array) -> tuple[Array, ...]:
    """The arrays that `recall_into` reads, in a state that compiled code can trust."""
    observation, mask = api.with_masks(choices.observation, choices.action_mask)
    if np.ndim(choices.history) != 3 or np.shape(choices.history)[1] < HISTORY:
        raise ValueError(f"Notes are taken from events. Use a batch with history={HISTORY}.")
    slots, seats, totals = (
        np.require(each, np.int64, ["C", "W"])
        for each in (choices.slot, choices.seats, choices.history_total)
    )
    history, count = np.require(choices.history[:, -HISTORY:], np.int16, ["C", "W"]), len(mask)
    shapes = slots.shape, totals.shape, seats.shape, history.shape[:1] + history.shape[2:]
    if shapes != ((count,), (count,), (count, SEATS), (count, 4)):
        raise ValueError("Give each choice's slot, seats, history and history_total, as they come.")
    usable = isinstance(notes, np.ndarray) and notes.flags.c_contiguous and notes.flags.writeable
    if not (usable and notes.dtype == np.float32 and notes.shape[1:] == (NOTES_SIZE,)):
        raise ValueError(f"notes must be a contiguous float32 array of shape (n, {NOTES_SIZE}).")
    if ((slots < 0) | (slots >= len(notes))).any():
        raise ValueError(f"notes has only {len(notes)} rows. Give it one for every slot.")
    return observation, mask, slots, seats, history, totals


def recall_into(
    arrays: tuple[Array, ...], notes: Array, out: tuple[Array, ...], rows: Array
) -> int:
    """Returns the number of moves."""
    scratch = blank(READING), blank(GUESSES)
    return api.or_refuse(_fill(arrays, rows, notes, tells.fitted(), scratch, out))


def recall(choices: Any, notes: Array) -> Features:
    """Like `describe`, with a memory. It first adds each choice's new events to `notes[slot]`.

    `notes` has `NOTES_SIZE` floats for each slot, which must be zeros at the start of a match.
    """
    _, mask, *_ = arrays = checked(choices, notes)
    legal = int(np.count_nonzero(mask))
    out = api.room_for(len(mask), legal, legal, _MOVE_SIZE)
    moves = recall_into(arrays, notes, tuple(out), np.arange(len(mask)))
    return out._replace(moves=out.moves[:moves])


def beliefs(notes: Array) -> Array:
    """What some rows of `notes` make of the hands, as weights for `View.believing`.

    Returns:
        An array of shape (n, 8, 3, 52), by absolute seat. Take as many seats as the table has.
    """
    if np.shape(notes)[1:] != (NOTES_SIZE,):
        raise ValueError(f"notes must have shape (n, {NOTES_SIZE}), not {np.shape(notes)}.")
    return np.array(notes, np.float32, order="C").view(_NOTES)["tells"]["tilt"][:, 0]
