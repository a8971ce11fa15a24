"""A batch whose games live on a GPU. They come to the CPU only to be started, saved or shown."""

import functools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from spoons_env._checks import brief
from spoons_env._compile import inlined
from spoons_env.batch import launching, saving
from spoons_env.batch import row as one
from spoons_env.batch.lanes import AT_ONCE, LANE, Memory, as_records
from spoons_env.batch.runner import Runner, as_actions, wrong_actions
from spoons_env.batch.seating import Adviser, Seating
from spoons_env.batch.steps import Outputs, Step, arrays_of
from spoons_env.batch.tensors import Tensors
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import GAME, Array
from spoons_env.game import IllegalAction
from spoons_env.rules import MAX_PLAYERS, MIN_PLAYERS, Rules

Arrays = tuple[Array, ...]
_CHANGING = ("games", "lanes", "events", "event_totals")


@inlined
def _check(row: int, raw_lanes: Array, actions: Array, refused: Array) -> None:
    if one.is_refused(raw_lanes.view(LANE)[row], actions[row]):
        refused[0] = True


@inlined
def _step(
    row: int, raw: Arrays, actions: Array, refused: Array, journals: Array, arrays: Arrays
) -> None:
    memory, out = as_records(raw), Outputs(*arrays)
    if refused[0]:
        one.repeat_row(memory, row, out, True)
    else:
        journal = journals.view(JOURNAL)[row if memory.events.shape[2] else 0]
        one.step_row(memory, row, actions[row], journal, out, True)


@inlined
def _suggest(row: int, raw: Arrays, adviser: int, actions: Array) -> None:
    actions[row] = one.suggest_row(as_records(raw), row, adviser)


@inlined
def _count_cards(row: int, raw_games: Array, out: Array) -> None:
    one.count_cards(raw_games.view(GAME)[row], out[row])


def _refuse_python(seating: Seating) -> None:
    if seating.asked:
        raise ValueError(
            f"The policy {brief(seating.asked[0].name)} cannot run on a GPU, where only the rule "
            'bots other than search can. Use device="cpu", or make its choices yourself.'
        )


class Gpu(Tensors):
    """Its own tensors are only ever written in place, so that a captured graph stays good."""

    @torch.inference_mode(False)
    def __init__(self, runner: Runner, device: torch.device) -> None:
        super().__init__(runner, device)
        self._memory: Any = Memory(*(torch.tensor(each, device=device) for each in runner.memory))  # type: ignore[arg-type]
        journal = torch.tensor(runner.new_journal(), device=device)
        self._journals = journal.repeat(runner.count if runner.memory.events.size else 1)
        self._actions = torch.zeros(runner.count, dtype=torch.int64, device=device)
        self._refused = torch.zeros(1, dtype=torch.bool, device=device)
        """While it is set, no game moves, and `_actions` keeps those that were refused."""
        self._noticed = torch.zeros(
            1, dtype=torch.bool, device="cpu", pin_memory=device.type == "cuda"
        )
        """A copy that the CPU can read without waiting, and which is therefore late."""
        self._advisers: WeakKeyDictionary[Adviser, Any] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        with self.runner.lock.held:
            self.download()
        return open_gpu, (self.runner, str(self.device))

    def _launch(self, function: Any, *arguments: Any) -> None:
        launching.launch(function, self.device, self.runner.count, *arguments)

    def _as_tensor(self, actions: Any) -> torch.Tensor:
        count = self.runner.count
        if not torch.is_tensor(actions):
            actions = torch.from_numpy(as_actions(actions, count).astype(np.int64))
        is_whole = not (actions.is_floating_point() or actions.is_complex())
        if not is_whole or actions.dtype == torch.bool or actions.shape != (count,):
            raise wrong_actions(count, actions)
        return actions.to(self.device, torch.int64)

    def step(self, actions: Any, out: Step | None, wait: bool) -> Step:
        self.runner.check_under_way()
        given = self._as_tensor(actions)
        if out is None:
            out = Step(*(torch.empty(s, dtype=t, device=self.device) for s, t, *_ in self._wanted))
        self._to_write(out)
        torch.where(self._refused, self._actions, given, out=self._actions)
        self._launch(_check, self._memory.lanes, self._actions, self._refused)
        if wait or self._noticed:
            self.wait()
        else:
            self._noticed.copy_(self._refused, non_blocking=True)
        out.observation.zero_()
        out.action_mask.zero_()
        shared = self._actions, self._refused, self._journals
        self._launch(_step, self._memory, *shared, arrays_of(out))
        return self._written(out)

    def wait(self) -> None:
        if self._refused:
            self._refused.zero_()
            self._noticed.zero_()
            self.download()
            self.runner.checked(self._actions.cpu())  # which says what was wrong
            raise IllegalAction("The GPU refused legal actions. Report this, and use the CPU.")

    def suggest(self, adviser: Adviser) -> torch.Tensor:
        self.runner.check_under_way()
        if adviser not in self._advisers:
            _refuse_python(adviser)
            bots, pools = (
                torch.tensor(x, device=self.device) for x in (adviser.bots, adviser.pools)
            )
            self._advisers[adviser] = self._memory._replace(bots=bots, pools=pools)
        actions = torch.empty_like(self._actions)
        self._launch(_suggest, self._advisers[adviser], adviser.code, actions)
        return actions

    def hands(self) -> torch.Tensor:
        self.runner.check_under_way()
        shape = self.runner.count, self.runner.width, 52
        counts = torch.zeros(shape, dtype=torch.int8, device=self.device)
        self._launch(_count_cards, self._memory.games, counts)
        return counts

    def _both_copies(self, rows: slice) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for name in _CHANGING:
            ours, theirs = getattr(self._memory, name), getattr(self.runner.memory, name)
            if theirs.size:
                shape = self.runner.count, -1
                yield ours.view(shape)[rows], torch.from_numpy(theirs).view(shape)[rows]

    def download(self, rows: slice = slice(None)) -> None:
        self.wait()
        for on_gpu, on_cpu in self._both_copies(rows):
            on_cpu.copy_(on_gpu)

    def upload(self, step: Step) -> Step:
        for on_gpu, on_cpu in self._both_copies(slice(None)):
            on_gpu.copy_(on_cpu)
        return super().upload(step)


def _sample_games(kind: type[Tensors], device: torch.device) -> Iterator[bytes]:
    """All that comes of some short matches, with every table size, rule option and kind of bot."""
    rules = [Rules(etiquette=True, target_score=90), Rules(reshuffle=False, max_rounds=2)]
    rules += [Rules(max_turns=30, target_score=200), Rules(race_only=True)]
    rules += [Rules(powers="KJ2", max_rounds=2), Rules(hand_size=2, deck="289TJA/CDH/1")]
    runner = Runner(
        96,
        {"num_players": range(MIN_PLAYERS, MAX_PLAYERS + 1)},
        rules=rules * 16,
        players=[None, "expert", "regulars", None, "greedy", "eager", "random", None],
        history=3,
        reward="shaped",
        restart=AT_ONCE,
    )
    runner.keep_no_moves()
    runner.seed(runner.roots(0))
    batch, adviser = kind(runner, device), Adviser("regulars")
    step = batch.upload(runner.reset())
    for _ in range(150):
        batch.step(batch.suggest(adviser), step, wait=True)
        yield from (each.cpu().numpy().tobytes() for each in (*arrays_of(step), batch.hands()))
    batch.download()
    yield saving.save(runner)


@functools.cache
def _check_against_the_cpu(device: torch.device) -> None:
    games = _sample_games(Tensors, torch.device("cpu")), _sample_games(Gpu, device)
    if any(on_cpu != on_gpu for on_cpu, on_gpu in zip(*games, strict=True)):
        raise RuntimeError(
            f"Some games came out differently on {device} than on the CPU, so it is not used. "
            'Report this with the names of the GPU and its driver, and use device="cpu".'
        )


def open_gpu(runner: Runner, name: str) -> Gpu:
    _refuse_python(runner.seating)
    if runner.records:
        raise ValueError('records=True cannot run on a GPU. Leave it out, or use device="cpu".')
    device = launching.find_gpu(name)
    _check_against_the_cpu(device)
    runner.keep_no_moves()  # for no policy with a memory can be asked there
    return Gpu(runner, device)
