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
from spoons_env.features import api, belief_filter, habits, recalled, table
from spoons_env.features.api import Features
from spoons_env.features.moves import describe_move
from spoons_env.features.position import describe_position
from spoons_env.features.reading import READING, Reading, read_hands, read_standings
from spoons_env.features.recalled import GUESSES
from spoons_env.features.table import Record

# A resumable run stores these bytes, so their layout may not change.
_NOTES = record(
    ("events_seen", "i8"), ("beliefs", belief_filter.BELIEFS), ("habits", habits.HABITS)
)
NOTES_SIZE = _NOTES.itemsize // 4
"""The floats that one seat's notes take."""
HISTORY = 128
"""More events than this seldom pass between two of a seat's decisions."""
_POSITION, _MOVE = table.POSITION.dtype, table.RECALLED_MOVE.dtype
_POSITION_SIZE, _MOVE_SIZE = table.POSITION.size, table.RECALLED_MOVE.size
_JACKS = of_rank(JACK)


@inlined
def _read_new_events(
    notes: Record, likelihoods: Array, count: int, history: Array, total: int
) -> None:
    if notes["events_seen"] == 0:
        habits.begin(notes["habits"])
    news = total - notes["events_seen"]
    if not 0 <= news <= len(history):  # then the cards are read afresh from the next deal
        news = len(history)
        notes["beliefs"]["in_sync"] = False
        notes["habits"]["taken"] = 0
    for index in range(len(history) - news, len(history)):
        event = belief_filter.event_at(history, index, count)
        belief_filter.observe_action(notes["beliefs"], likelihoods, count, event)
        belief_filter.observe_outcome(notes["beliefs"], count, event)
        habits.observe(notes["habits"], count, event)
    notes["events_seen"] = total


@inlined
def _read(observation: Array, read: Reading, notes: Record, seats: Array, guesses: Record) -> None:
    recalled.guess_hands(observation, read, notes["beliefs"], seats, guesses)
    read_standings(read)
    if observation[AT.phase + SPOONS] or read["once"] & _JACKS:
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
    observations, masks, slots, seats, history, totals = choices
    raw_reading, raw_guesses = scratch
    read, guesses = raw_reading.view(READING)[0], raw_guesses.view(GUESSES)[0]
    out = Features(*arrays)
    listed = moves = 0
    for index, row in enumerate(rows):
        observation = observations[row]
        last_kind = -1
        first_listed, first_move = listed, moves
        if not api.in_space(observation):
            return -1
        notes = all_notes[slots[row]].view(_NOTES)[0]
        read_hands(observation, read)
        _read_new_events(notes, likelihoods, read["count"], history[row], totals[row])
        _read(observation, read, notes, seats[row], guesses)
        clear(out.positions[index], _POSITION_SIZE)
        describe_position(observation, read, out.positions[index].view(_POSITION)[0])
        for action in range(actions.NUM_ACTIONS):
            if not masks[row, action]:
                continue
            is_spoon = actions.FIRST_SPOON <= action < actions.CALL_RANK
            kind = -2 - action if is_spoon else api.move_kind(action)  # each spoon is its own move
            if kind != last_kind:
                last_kind = kind
                clear(out.moves[moves], _MOVE_SIZE)
                move = out.moves[moves].view(_MOVE)[0]
                if is_spoon:
                    recalled.describe_spoon(
                        observation, read, guesses, action - actions.FIRST_SPOON, move
                    )
                elif action < actions.FIRST_SPOON:
                    lead = describe_move(observation, read, action, move)
                    recalled.describe_lead(read, guesses, action, lead, move)
                moves += 1
            out.actions[listed], out.move_of[listed] = action, moves - first_move - 1
            listed += 1
        out.action_counts[index], out.move_counts[index] = listed - first_listed, moves - first_move
    return moves


def checked(choices: Any, notes: Array) -> tuple[Array, ...]:
    """Check the choices and the notes, and return the arrays that `recall_into` reads."""
    observation, mask = api.with_masks(choices.observation, choices.action_mask)
    if np.ndim(choices.history) != 3 or np.shape(choices.history)[1] < HISTORY:
        raise ValueError(f"Notes are taken from events. Use a batch with history={HISTORY}.")
    slots = np.require(choices.slot, np.int64, ["C", "W"])
    seats = np.require(choices.seats, np.int64, ["C", "W"])
    totals = np.require(choices.history_total, np.int64, ["C", "W"])
    history = np.require(choices.history[:, -HISTORY:], np.int16, ["C", "W"])
    count = len(mask)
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
    """Describe these rows into `out`, and update their notes. Return the number of moves."""
    scratch = blank(READING), blank(GUESSES)
    return api.check_outcome(_fill(arrays, rows, notes, belief_filter.fitted(), scratch, out))


def recall(choices: Any, notes: Array) -> Features:
    """Like `describe`, with a memory. It first adds each choice's new events to `notes[slot]`.

    `notes` has `NOTES_SIZE` floats for each slot, which must be zeros at the start of a match.
    That is 11 KB a seat. If more than 128 events pass between two of a seat's decisions, or the
    position was set up, the cards are judged from the observation alone until the next deal.
    """
    arrays = checked(choices, notes)
    _, mask, *_ = arrays
    legal = int(np.count_nonzero(mask))
    out = api.empty_features(len(mask), legal, legal, _MOVE_SIZE)
    moves = recall_into(arrays, notes, tuple(out), np.arange(len(mask)))
    return out._replace(moves=out.moves[:moves])


def beliefs(notes: Array) -> Array:
    """What some rows of `notes` make of the hands, as weights for `View.believing`.

    Returns:
        An array of shape (n, 8, 3, 52), by absolute seat. Take as many seats as the table has.
    """
    if np.shape(notes)[1:] != (NOTES_SIZE,):
        raise ValueError(f"notes must have shape (n, {NOTES_SIZE}), not {np.shape(notes)}.")
    return np.array(notes, np.float32, order="C").view(_NOTES)["beliefs"]["likelihood_ratios"][:, 0]
