"""One training run, from its settings to its folder."""

import ctypes
import itertools
import platform
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import filelock
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from tqdm import tqdm

from training import agents, checkpoints
from training._cli import cores
from training._files import check_unused
from training.config import TrainConfig
from training.learner import league, progress, settings
from training.learner.algorithm import TurnBasedPPO
from training.learner.arena import Arena
from training.learner.state import RunState
from training.network import Network, NetworkSpec

_TRAINING = 1  # keeps these seeds apart from the evaluator's


def first_network(config: TrainConfig) -> Network:
    if config.init is None:
        spec = NetworkSpec(
            config.width,
            config.depth,
            config.head_width,
            share_players=config.player_weights == "shared",
            hidden_critic=config.critic == "hidden",
            beliefs=config.belief_weight > 0,
            temperature=config.temperature,
        )
        return Network(spec)
    folder = agents.checkpoint_folder(config.init)
    if folder is None:
        raise ValueError(f"--init takes a checkpoint's name or folder, not {config.init!r}.")
    network = checkpoints.load_network(folder)
    if config.belief_weight and not network.spec.beliefs:
        raise ValueError(f"{config.init} has no head for beliefs. Use --belief-weight 0.")
    network.spec = replace(network.spec, temperature=config.temperature)
    return network


def _new_folder(config: TrainConfig) -> Path:
    if config.out is not None:
        check_unused(config.out)
        config.out.mkdir(parents=True, exist_ok=True)
        return config.out
    name = time.strftime("run-%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = Path("checkpoints", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


class Run(BaseCallback):
    """Keeps the schedules, the league, the logs and the checkpoints in step with the updates."""

    model: TurnBasedPPO

    def __init__(self, config: TrainConfig, watch: Callable[["Run"], bool] | None) -> None:
        super().__init__()
        if config.resume is not None:
            snapshots = len(league.SNAPSHOT_UPDATES) * config.league
            self.state = RunState.load(config.resume, snapshots)
        seeds = np.random.SeedSequence(
            [_TRAINING, config.seed, self.state.steps if config.resume else 0]
        )
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        if config.resume is None:
            network = first_network(config)
            if not config.learn_race:
                network.pick_spoons_at_random()
            past = league.first_snapshots(network) if config.league else []
            self.state = RunState(network, past, {}, np.zeros((0, len(progress.COLUMNS))))
        spec = self.state.network.spec
        self.config = config = replace(
            config,
            width=spec.width,
            depth=spec.depth,
            head_width=spec.head_width,
            player_weights="shared" if spec.share_players else "separate",
            critic="hidden" if spec.hidden_critic else "public",
        )
        manners = {"slip": config.slip, "attention": config.attention}
        opponents = [agents.load_with(name, manners) for name in config.opponents]
        arena = Arena(config, self.state.snapshots, opponents, seeds)
        threads, teacher = config.threads or min(cores(), 8), agents.load(config.teacher)
        torch.set_num_threads(max(threads // 2, 1))  # half for playing, and half for updating
        self.model = TurnBasedPPO(config, arena, self.state.network, teacher, threads > 1)
        self.model.num_timesteps = self.state.steps
        self.state.give_moments(self.model.policy.optimizer)
        self.folder = config.resume or _new_folder(config)
        self.stopping = False
        self._watch = watch

    @property
    def progress(self) -> float:
        steps, minutes = self.config.steps or np.inf, self.config.minutes or np.inf
        return min(max(self.state.steps / steps, self.state.seconds / 60 / minutes), 1.0)

    @property
    def finished(self) -> bool:
        return self.progress >= 1

    def save(self) -> None:
        state = self.state
        state.take_moments(self.model.policy.optimizer)
        try:
            state.save(self.folder)
            checkpoints.save(self.folder, state.network, settings.stored(self.config), state.steps)
            progress.write_table(self.folder, state.rows)
        except OSError as error:
            if not (self.folder / checkpoints.CONFIG).exists():
                raise
            raise OSError(f"{error.strerror}. Make room. {self.how_to_resume()}") from None
        self._saved = time.monotonic()

    def how_to_resume(self) -> str:
        return (
            "The last checkpoint is whole. Go on with: "
            f"python -m training.ppo {shlex.quote(f'--resume={self.folder}')}"
        )

    def time_split(self) -> str:
        text = f"{self.state.steps:,} steps in {self.state.seconds / 60:.1f} minutes"
        if total := sum(self.model.seconds.values()):  # none if it was resumed with nothing left
            split = ", ".join(f"{name} {s / total:.0%}" for name, s in self.model.seconds.items())
            text += f" ({split})"
        if beaten := progress.seconds_to_beat(self.state.rows):
            text += f". Ahead of its opponents after {beaten / 60:.1f} minutes"
        return text + "."

    def learn(self, show_bar: bool) -> None:
        self.save()
        logs = TensorBoardOutputFormat(str(self.folder / "tensorboard"))
        self.model.set_logger(Logger(None, [logs]))
        left = (self.config.steps or 10**15) - self.state.steps
        self._bar = tqdm(
            total=100,
            initial=100 * self.progress,
            disable=not show_bar,
            bar_format="Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
            mininterval=0.5,
        )
        try:
            if not self.finished:
                self.model.learn(left, self, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        finally:
            self._bar.close()
            logs.close()
        self.save()
        progress.draw_curve(self.folder, self.state.rows, self.config.opponents)

    def _on_training_start(self) -> None:
        self._clock = time.monotonic() - self.state.seconds
        self._collected = False

    def _on_rollout_start(self) -> None:
        self._after_update()
        self.model.follow_schedules(self.progress)
        if len(self.state.rows):  # a run that is extended does not go back to its teacher
            before = float(self.state.rows[-1, progress.COLUMNS.index("imitation")])
            self.model.policy.imitation = min(self.model.policy.imitation, before)

    def _on_step(self) -> bool:
        return not (self.stopping or self.finished)

    def _on_rollout_end(self) -> None:
        self._collected = True

    def _on_training_end(self) -> None:
        self._after_update()

    def _after_update(self) -> None:
        if not self._collected:
            return
        self._collected = False
        model, state = self.model, self.state
        if not all(weights.isfinite().all() for weights in state.network.parameters()):
            raise ValueError("Training diverged. Start again with a lower --learning-rate.")
        row = (
            model.num_timesteps,
            time.monotonic() - self._clock,
            *model.arena.results,
            model.lr_schedule(0),
            model.policy.entropy,
            self.logger.name_to_value["train/value_loss"],
            model.policy.imitation,
        )
        model.arena.results[:] = 0
        state.rows = np.vstack([state.rows, row])
        league.renew(state.snapshots, state.network, len(state.rows))
        self._report()
        if self._watch is not None and not self._watch(self):
            self.stopping = True
        if time.monotonic() - self._saved >= self.config.save_seconds:
            self.save()

    def _report(self) -> None:
        matches, wins, fair = self.state.rows[-20:, 2:5].sum(axis=0)
        status = f"{self.state.steps:,} steps"
        if matches:
            self.logger.record("rollout/win_rate", wins / matches)
            self.logger.record("rollout/fair_shares", wins / fair)
            status += f", winning {wins / matches:.1%} (fair share {fair / matches:.0%})"
        self.logger.record("time/fps", self.state.steps / self.state.seconds)
        self.logger.dump(self.state.steps)
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(max(100 * self.progress - self._bar.n - 1e-9, 0))


@contextmanager
def _stopping_gently(run: Run) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the run between updates, so that what is saved is consistent."""
    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = [signal.signal(n, lambda *_: setattr(run, "stopping", True)) for n in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler or signal.SIG_DFL)


def keep_freed_memory() -> None:
    """By default glibc returns large tensors' pages at once, and the next step faults them in."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def train(
    config: TrainConfig, watch: Callable[[Run], bool] | None = None, show_bar: bool = True
) -> Run:
    """Run settled settings. `watch` sees each update, and stops the run by returning False."""
    keep_freed_memory()
    with torch.random.fork_rng(devices=[]):
        run = Run(config, watch)
        try:
            with filelock.FileLock(run.folder / ".lock", timeout=0), _stopping_gently(run):
                run.learn(show_bar)
        except filelock.Timeout:
            raise ValueError(f"Another run is using {run.folder}. Let it end first.") from None
    return run
