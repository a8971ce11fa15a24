"""A batch whose games live on a GPU. They come to the CPU only to be started, saved or shown."""

import functools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from spoons_env._compile import inlined
from spoons_env.batch import queries, starts
from spoons_env.batch.action_checks import as_action_array, checked_actions, wrong_actions_error
from spoons_env.batch.adviser import Adviser
from spoons_env.batch.gpu import driver
from spoons_env.batch.policies.seating import Seating
from spoons_env.batch.runner import Runner
from spoons_env.batch.saving import snapshot
from spoons_env.batch.step import row as one
from spoons_env.batch.step.buffers import AT_ONCE, LANE, Buffers, as_records
from spoons_env.batch.step.outputs import Outputs, Step, arrays_of
from spoons_env.batch.tensors import TensorSteps, mark_written
from spoons_env.bots import Switching
from spoons_env.cards import NAMES
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import GAME, Array
from spoons_env.game import IllegalAction
from spoons_env.messages import brief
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
    buffers, out = as_records(raw), Outputs(*arrays)
    if refused[0]:
        one.repeat_row(buffers, row, out, True)
    else:
        journal = journals.view(JOURNAL)[row if buffers.events.shape[2] else 0]
        one.step_row(buffers, row, actions[row], journal, out, True)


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


class Gpu:
    """Holds a copy of a runner's games on a GPU, and steps them there.

    Its own tensors are only ever written in place, so that a captured graph stays good.
    """

    @torch.inference_mode(False)
    def __init__(self, runner: Runner, device: torch.device) -> None:
        self.runner = runner
        self.device = device
        self.steps = TensorSteps(runner.steps.layout, device)
        tensors: list[Any] = [torch.tensor(array, device=device) for array in runner.buffers]
        self._buffers: Any = Buffers(*tensors)
        journal = torch.tensor(runner.buffers.new_journal(), device=device)
        self._journals = journal.repeat(runner.count if runner.buffers.events.size else 1)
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
        driver.launch(function, self.device, self.runner.count, *arguments)

    def _as_tensor(self, actions: Any) -> torch.Tensor:
        count = self.runner.count
        if not torch.is_tensor(actions):
            actions = torch.from_numpy(as_action_array(actions, count).astype(np.int64))
        is_whole = not (actions.is_floating_point() or actions.is_complex())
        if not is_whole or actions.dtype == torch.bool or actions.shape != (count,):
            raise wrong_actions_error(count, actions)
        return actions.to(self.device, torch.int64)

    def step(self, actions: Any, out: Step | None, wait: bool) -> Step:
        self.runner.check_under_way()
        given = self._as_tensor(actions)
        out = self.steps.checked(self.steps.new() if out is None else out)
        torch.where(self._refused, self._actions, given, out=self._actions)
        self._launch(_check, self._buffers.lanes, self._actions, self._refused)
        if wait or self._noticed:
            self.wait()
        else:
            self._noticed.copy_(self._refused, non_blocking=True)
        out.observation.zero_()
        out.action_mask.zero_()
        shared = self._actions, self._refused, self._journals
        self._launch(_step, self._buffers, *shared, arrays_of(out))
        return mark_written(out)

    def wait(self) -> None:
        """Raise any refusal that has not been raised yet."""
        if self._refused:
            self._refused.zero_()
            self._noticed.zero_()
            self.download()
            checked_actions(self.runner, self._actions.cpu())  # which says what was wrong
            raise IllegalAction("The GPU refused legal actions. Report this, and use the CPU.")

    def suggest(self, adviser: Adviser) -> torch.Tensor:
        self.runner.check_under_way()
        if adviser not in self._advisers:
            _refuse_python(adviser)
            bots = torch.tensor(adviser.bots, device=self.device)
            pools = torch.tensor(adviser.pools, device=self.device)
            self._advisers[adviser] = self._buffers._replace(bots=bots, pools=pools)
        actions = torch.empty_like(self._actions)
        self._launch(_suggest, self._advisers[adviser], adviser.code, actions)
        return actions

    def hands(self) -> torch.Tensor:
        self.runner.check_under_way()
        shape = self.runner.count, self.runner.width, len(NAMES)
        counts = torch.zeros(shape, dtype=torch.int8, device=self.device)
        self._launch(_count_cards, self._buffers.games, counts)
        return counts

    def lineups(self) -> torch.Tensor:
        self.runner.check_under_way()
        _, start, *_ = LANE.fields["lineup"]  # type: ignore[index]
        lanes = self._buffers.lanes.view(self.runner.count, -1)
        as_bytes = lanes[:, start : start + self.runner.width * torch.int16.itemsize]
        return as_bytes.contiguous().view(torch.int16).long()

    def _both_copies(self, rows: slice) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for name in _CHANGING:
            ours, theirs = getattr(self._buffers, name), getattr(self.runner.buffers, name)
            if theirs.size:
                shape = self.runner.count, -1
                yield ours.view(shape)[rows], torch.from_numpy(theirs).view(shape)[rows]

    def download(self, rows: slice = slice(None)) -> None:
        self.wait()
        for on_gpu, on_cpu in self._both_copies(rows):
            on_cpu.copy_(on_gpu)

    def upload(self) -> None:
        for on_gpu, on_cpu in self._both_copies(slice(None)):
            on_gpu.copy_(on_cpu)


def _sample_runner() -> Runner:
    """Make some short matches, with every table size, rule option and kind of bot."""
    rules = [
        Rules(etiquette=True, target_score=90),
        Rules(reshuffle=False, max_rounds=2),
        Rules(max_turns=30, target_score=200),
        Rules(race_only=True),
        Rules(powers="KJ2", max_rounds=2),
        Rules(hand_size=2, deck="289TJA/CDH/1"),
    ]
    switching = Switching(["greedy", "regulars.dumper.up"], every=1)
    runner = Runner(
        96,
        {"num_players": range(MIN_PLAYERS, MAX_PLAYERS + 1)},
        rules=rules * 16,
        players=[None, "expert", "regulars", None, switching, "eager", "random", None],
        history=3,
        reward="shaped",
        restart=AT_ONCE,
    )
    runner.buffers = runner.buffers.without_moves()
    starts.seed_games(runner, 0)
    starts.deal(runner)
    return runner


def _plays_like_the_cpu(device: torch.device) -> bool:
    runner, gpu = _sample_runner(), Gpu(_sample_runner(), device)
    adviser = Adviser("regulars")
    for _ in range(150):
        on_cpu = arrays_of(runner.step(adviser.suggest(runner)))
        on_gpu = arrays_of(gpu.step(gpu.suggest(adviser), None, wait=True))
        on_cpu += queries.hands(runner), queries.lineups(runner)
        on_gpu += gpu.hands(), gpu.lineups()
        for array, tensor in zip(on_cpu, on_gpu, strict=True):
            if array.tobytes() != tensor.cpu().numpy().tobytes():
                return False
    gpu.download()
    return snapshot.save(runner) == snapshot.save(gpu.runner)


@functools.cache
def _check_against_the_cpu(device: torch.device) -> None:
    if not _plays_like_the_cpu(device):
        raise RuntimeError(
            f"Some games came out differently on {device} than on the CPU, so it is not used. "
            'Report this with the names of the GPU and its driver, and use device="cpu".'
        )


def open_gpu(runner: Runner, name: str) -> Gpu:
    _refuse_python(runner.seating)
    if runner.records:
        raise ValueError('records=True cannot run on a GPU. Leave it out, or use device="cpu".')
    device = driver.find_gpu(name)
    _check_against_the_cpu(device)
    runner.buffers = runner.buffers.without_moves()  # no policy with a memory can be asked there
    return Gpu(runner, device)
