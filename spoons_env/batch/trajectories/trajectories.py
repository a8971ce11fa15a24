"""From a batch's stream of steps to each seat's own transitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import flag, listed, one_of, whole
from spoons_env._compile import kernel
from spoons_env._locks import Lock, locked
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.saving import archives
from spoons_env.batch.step.buffers import MAX_GAMES
from spoons_env.batch.step.outputs import FIELDS, Step, arrays_of
from spoons_env.batch.trajectories.columns import Column, spans
from spoons_env.batch.trajectories.transitions import DECISION, NONE, Transitions, last_of_episode
from spoons_env.engine.state import OVER, SEATS, Array
from spoons_env.messages import brief

_KEEPABLE = [name for name in FIELDS[: FIELDS.index("rewards")] if name != "seat"]
_RESERVED = {*(DECISION.names or ()), "advantages", "returns"}
_COUNTS = "#"  # ends the name of a ragged column's counts


@kernel
def _link(
    raw: Array, added: int, latest: Array, chosen: tuple[Array, ...], rewards: Array, done: Array
) -> None:
    """Note the last `added` decisions, and credit the step's results to each seat's latest."""
    decisions = raw.view(DECISION)
    rows, seats, actions, phases = chosen
    for number, row in enumerate(rows):
        index, seat = len(decisions) - added + number, seats[row]
        decision = decisions[index]
        decision["game"], decision["seat"], decision["action"] = row, seat, actions[row]
        decision["following"], decision["reward"], decision["done"] = NONE, 0, False
        if phases[row] != OVER:  # whose only action, PASS, decides nothing
            if latest[row, seat] != NONE:
                decisions[latest[row, seat]]["following"] = index
            latest[row, seat] = index
    for row in range(len(done)):
        for seat in range(rewards.shape[1]):
            if (done[row] or rewards[row, seat]) and latest[row, seat] != NONE:
                decision = decisions[latest[row, seat]]
                decision["reward"] += rewards[row, seat]
                decision["done"] = done[row]
                latest[row, seat] = NONE if done[row] else latest[row, seat]


def _array(name: str, value: object, kinds: str, dtype: type, *shapes: tuple[int, ...]) -> Array:
    given = np.asarray(value)
    if given.dtype.kind not in kinds or given.shape not in shapes:
        raise ValueError(
            f"{name} must be an array of {np.dtype(dtype)} with shape {shapes[0]}, "
            f"not {given.dtype} of shape {given.shape}."
        )
    return given if given.dtype == dtype and given.flags.carray else given.astype(dtype, "C")


def _in_numpy(step: Step) -> Step:
    try:
        return Step(*map(np.asarray, arrays_of(step)))
    except TypeError:
        raise ValueError('Trajectories are kept on the CPU. Use Batch(device="cpu").') from None


class Trajectories(OwnsArrays):
    """Does the bookkeeping of turn-based play: give it each step, and take transitions from it.

    A seat's transition is complete when it decides again, or when its episode ends. `keep` names
    the fields of a `Step` to store for each decision. A reward before a seat's first decision
    belongs to no transition, and resetting the batch drops the decisions that are still open.
    """

    def __init__(
        self, num_games: int, keep: Sequence[str] = ("observation", "action_mask")
    ) -> None:
        count = whole("The number of games", num_games, 1, MAX_GAMES)
        self._keep = [one_of("A field to keep", name, _KEEPABLE) for name in listed("keep", keep)]
        self._latest = np.full((count, SEATS), NONE)  # each seat's decision whose outcome is open
        self._decisions = Column(np.zeros(0, DECISION))
        self._columns: dict[str, Column] = {}
        self._due: bytes | None = None
        self._last: tuple[Array, Array] | None = (
            None  # the last `step.seat` and `after.observation`
        )
        self._lock = Lock()

    @locked
    def __len__(self) -> int:
        """How many transitions are complete."""
        return int(self._complete(self._decisions.filled).sum())

    @staticmethod
    def _complete(decisions: Array) -> Array:
        return (decisions["following"] != NONE) | decisions["done"]

    def _rows(self, rows: object) -> Array:
        count = len(self._latest)
        if rows is None:
            return np.arange(count)
        given = np.asarray(rows)
        if given.dtype == bool and given.shape == (count,):
            return np.flatnonzero(given)
        if given.ndim == 1 and (given.dtype.kind in "iu" or not given.size):
            given = given.astype(np.int64)
            if (np.diff(given, prepend=-1, append=count) > 0).all():
                return given
        raise ValueError(f"rows must be {count} truth values, or ascending indices below {count}.")

    def _attachments(self, attached: dict[str, Any], count: int) -> dict[str, Array]:
        arrays = {}
        for name, value in attached.items():
            if name in _RESERVED or name in self._keep or name[0] == "_" or _COUNTS in name:
                raise ValueError(f"The name {brief(name)} is taken. Attach that under another.")
            rows = count
            if isinstance(value, tuple) and len(value) == 2 and np.ndim(value[1]):
                value, counts = value
                counts = _array(f"{name}[1]", counts, "iu", np.int64, (count,))
                arrays[name + _COUNTS] = counts
                rows = counts.sum() if counts.min(initial=0) >= 0 else NONE
            arrays[name] = array = np.asarray(value)
            if array.dtype.kind not in "biuf" or array.shape[:1] != (rows,):
                raise ValueError(
                    f"{name} must be numbers with a row for each of the {count} decisions, "
                    f"not {array.dtype} of shape {array.shape}."
                )
        return arrays

    @locked
    def add(
        self,
        step: Step,
        actions: Any,
        after: Step,
        rows: Any = None,
        *,
        rewards: Any = None,
        done: Any = None,
        **attached: Any,
    ) -> None:
        """Note that `after = batch.step(actions)` followed `step`. A refusal changes nothing.

        Args:
            step: The last call's `after`, or what `reset` gave.
            actions: Of shape (n,).
            after: It must not have been written over `step`.
            rows: Whose decisions to keep, as indices or truth values; by default every game's.
            rewards: Of shape (n, seats), in place of those of `after`.
            done: Of shape (n,), in place of that of `after`.
            **attached: Arrays with a row for each decision that is kept. A ragged one is a pair of
                its rows and their counts.

        Raises:
            ValueError: A step was left out or given twice, or an array does not fit.
        """
        count = len(self._latest)
        if not all(isinstance(s, Step) and s.seat.shape == (count,) for s in (step, after)):
            raise ValueError(f"step and after must be steps of a batch of {count} games.")
        step, after = _in_numpy(step), _in_numpy(after)
        if np.may_share_memory(step.seat, after.seat):
            raise ValueError(
                "after has been written over step, so that decision is lost. Leave out= out of "
                "batch.step, or give it the step from before this one."
            )
        chosen = self._rows(rows)
        seats = _array("step.seat", step.seat, "iu", np.int64, (count,))
        actions = _array("actions", actions, "iu", np.int64, (count,))
        phases = _array("step.phase", step.phase, "iu", np.int64, (count,))
        rewards = after.rewards if rewards is None else rewards
        rewards = _array("rewards", rewards, "iuf", np.float32, after.rewards.shape)
        done = _array("done", after.done if done is None else done, "b", np.bool_, (count,))
        if not (rewards.ndim == 2 and 0 <= seats.min() <= seats.max() < rewards.shape[1] <= SEATS):
            raise ValueError("These steps have been edited. Pass them as the batch returned them.")
        arrays = self._attachments(attached, len(chosen))
        for name in self._keep:
            arrays[name] = getattr(step, name) if rows is None else getattr(step, name)[chosen]
        columns = self._columns or {name: Column(array) for name, array in arrays.items()}
        if len(chosen) and (
            columns.keys() != arrays.keys()
            or not all(columns[name].takes(array) for name, array in arrays.items())
        ):
            raise ValueError("Attach the same names, shapes and kinds of number at every step.")
        is_stale = self._is_stale(step)
        if is_stale or (self._due is not None and self._due != self._mark(step)):
            if is_stale or not step.first.all():
                raise ValueError(
                    "This step is not the last call's `after`. Add each step, in order, and end "
                    "the loop with `step = after`."
                )
            self._latest[:] = NONE  # the batch was reset, so these outcomes will never come
        if len(chosen):
            self._columns = columns
            for name, array in arrays.items():
                columns[name].append(array)
        self._decisions.extend(len(chosen))
        raw = self._decisions.filled.view(np.uint8)
        self._due = self._mark(after)
        self._last = step.seat, after.observation
        _link(raw, len(chosen), self._latest, (chosen, seats, actions, phases), rewards, done)

    def _is_stale(self, step: Step) -> bool:
        """Whether it is the last call's step, and that call's `after` has not been copied to it."""
        if self._last is None:
            return False
        last_seats, due_observation = self._last
        is_last = np.may_share_memory(step.seat, last_seats)
        return is_last and not np.array_equal(step.observation, due_observation)

    @staticmethod
    def _mark(step: Step) -> bytes:
        """Return a fingerprint that tells a step from those before and after it."""
        return step.phase.tobytes() + step.seat.tobytes() + step.first.tobytes()

    def _filled(self) -> dict[str, Any]:
        filled = {name: column.filled for name, column in self._columns.items()}
        return {
            name: (array, filled[name + _COUNTS]) if name + _COUNTS in filled else array
            for name, array in filled.items()
            if not name.endswith(_COUNTS)
        }

    @locked
    def take(self, whole_episodes: bool = False) -> Transitions:
        """The complete transitions, or only those of episodes that have ended. The rest wait."""
        decisions, columns = self._decisions.filled, self._filled()
        taken = self._complete(decisions)
        is_open = np.zeros(len(decisions) + 1, bool)
        is_open[self._latest] = True  # NONE lands in the spare place at the end
        waits = is_open[:-1]
        if flag("whole_episodes", whole_episodes):
            last = last_of_episode(decisions)
            taken, waits = decisions["done"][last], waits[last]
        waiting = np.flatnonzero(waits)
        renumbered = np.append(waits.cumsum() - 1, NONE)
        self._decisions.keep(waiting)
        kept = self._decisions.filled
        kept["following"] = renumbered[kept["following"]]
        self._latest = renumbered[self._latest]
        for name, column in columns.items():
            if isinstance(column, tuple):
                _, counts = column
                self._columns[name + _COUNTS].keep(waiting)
                self._columns[name].keep(spans(counts, waiting))
            else:
                self._columns[name].keep(waiting)
        return Transitions(decisions, columns, np.flatnonzero(taken))

    @locked
    def save(self) -> bytes:
        """All that has not been taken, for `restore`."""
        arrays = dict(archives.leaf_fields(self._decisions.filled, "decision"))
        arrays |= {f"column.{name}": column.filled for name, column in self._columns.items()}
        return archives.pack("Trajectories", arrays | {"latest": self._latest})

    @locked
    def restore(self, data: bytes) -> None:
        """Go back to what `save` returned. A refusal changes nothing."""
        saved = archives.unpack("Trajectories", data)
        columns = {}
        try:
            decisions = np.zeros(len(saved["decision.done"]), DECISION)
            for name, field in archives.leaf_fields(decisions, "decision"):
                field[:] = saved.pop(name)
            latest = _array("latest", saved.pop("latest"), "i", np.int64, self._latest.shape)
            for name, array in saved.items():
                counts = saved.get(name + _COUNTS, np.ones(len(decisions), np.int64))
                if counts.min(initial=0) < 0 or len(array) != counts.sum():
                    raise ValueError(f"{name} has the wrong length")
                columns[name.removeprefix("column.")] = column = Column(array)
                column.append(array)
            following, count = decisions["following"], len(decisions)
            later = (following == NONE) | ((np.arange(count) < following) & (following < count))
            if not (later.all() and latest.min() >= NONE and latest.max() < count):
                raise ValueError("its links lead nowhere")
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"This was not saved from trajectories of {len(self._latest)} games: {error}"
            ) from None
        self._decisions = Column(decisions)
        self._decisions.append(decisions)
        self._columns = columns
        self._latest = latest
        self._due = self._last = None
