"""One training run, from its settings to its folder."""

import errno
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from training._cli.files import LOCK
from training._cli.machine import cores
from training._cli.messages import as_flag, quoted, say
from training._cli.progress import Bar
from training.agents import importing
from training.agents.checkpoints import CONFIG
from training.learner import folder as files
from training.learner import process
from training.learner.assembly import assemble
from training.learner.keeping import keep
from training.learner.log import Log
from training.learner.ppo import PPO
from training.learner.resolving import resolve

Callback = Callable[[dict[str, Any]], bool | None]
_SHOWN = ("num_envs", "rollout", "minibatch", "learning_rate", "gae_lambda")  # their defaults vary


class _Keeper(BaseCallback):
    """After each update: the log, the bar, the user's function and, when it is due, a save."""

    model: PPO

    def __init__(self, folder: Path, log: Log, bar: Bar, watch: Callback | None) -> None:
        super().__init__()
        self._folder, self._log, self._bar, self._watch = folder, log, bar, watch
        self._saved = time.monotonic()

    def _on_step(self) -> bool:
        model = self.model
        before, every = int(self._log.last("steps")), model.settings.keep_steps
        self._log.add(model.last_update)
        if every and model.num_timesteps // every > before // every:
            keep(self._folder, model, model.num_timesteps // every * every)
        matches, wins, fair = np.sum(model.recent_results, axis=0)
        status = f"{model.num_timesteps:,} steps"
        if matches:
            status += f", winning {wins / matches:.1%} (fair share {fair / matches:.0%})"
        self._bar.show(model.progress, status)
        if time.monotonic() - self._saved >= model.settings.save_seconds:
            files.save(self._folder, model, self._log)
            self._saved = time.monotonic()
        if self._watch is None:
            return True
        try:
            go_on = self._watch(
                model.last_update | {"folder": self._folder, "network": model.network}
            )
        except Exception:
            files.save(self._folder, model, self._log)  # the run is sound
            raise
        return go_on is None or bool(go_on)


class _Board(TensorBoardOutputFormat):
    """It hides what a killed run had logged after its last save."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.writer, self._is_closed = SummaryWriter(str(folder), purge_step=steps + 1), False


def _summary(model: PPO, log: Log) -> str:
    text = f"{model.num_timesteps:,} steps in {model.seconds / 60:.1f} minutes"
    seconds = model.collector.seconds | {"update": model.update_seconds}
    if total := sum(seconds.values()):  # none if it was resumed with nothing left
        text += f" ({', '.join(f'{name} {s / total:.0%}' for name, s in seconds.items())})"
    if beaten := log.seconds_to_beat():
        text += f". Ahead of its opponents after {beaten / 60:.1f} minutes"
    return text + "."


def _learn(folder: Path, model: PPO, log: Log, callback: Any, progress: bool) -> None:
    if progress:
        chosen = ", ".join(f"{as_flag(name)} {getattr(model.settings, name)}" for name in _SHOWN)
        say(f"Training {model.settings.network} on {model.device}, with {chosen}.")
    files.save(folder, model, log)
    board = _Board(folder / "tensorboard", model.num_timesteps)
    model.set_logger(Logger(None, [board]))
    theirs = [callback] if isinstance(callback, BaseCallback) else []
    with closing(board), Bar("Training", model.progress, progress) as bar:
        if model.progress < 1:
            keeper = _Keeper(folder, log, bar, None if theirs else callback)
            model.learn(model.steps_left, [keeper, *theirs], reset_num_timesteps=False)
    files.save(folder, model, log)
    log.draw_curve(folder / "curve.png", model.settings.opponents)


def train(
    *, callback: Callback | BaseCallback | None = None, progress: bool = True, **settings: Any
) -> Path:
    """Train a network, and return its checkpoint's folder.

    The settings are the flags of `python -m training.ppo`, with underscores. `network` may also be
    a class, or a `functools.partial` of one, and `rules` a dict. `callback` is given each update's
    row of the log, with the `folder` and the `network`, and stops the run by returning False. It
    may also be a Stable-Baselines3 callback. Ctrl-C saves the run, and raises `KeyboardInterrupt`.
    """
    return run(settings, "python -m training.ppo", callback, progress)


def run(
    settings: Mapping[str, Any], command: str, callback: Any = None, progress: bool = True
) -> Path:
    """As `train`. If it is cut off, it says to go on by adding --resume to `command`."""
    if importing.importing:
        raise ValueError(
            f"Importing {importing.importing[-1]} starts a training run. "
            'Put its call of train() under if __name__ == "__main__":'
        )
    if not (callback is None or callable(callback) or isinstance(callback, BaseCallback)):
        raise ValueError(f"callback must be a function or a BaseCallback, not {quoted(callback)}.")
    chosen, blueprint = resolve(settings)
    threads, device = chosen.threads or min(cores(), 8), process.pick_device(chosen.device)
    process.keep_freed_memory()
    with process.own_torch(max(threads // 2, 1), device):  # half to play, and half to update
        # Two threads that use Apple's GPU at once can crash the process.
        model, log = assemble(chosen, blueprint, overlap=threads > 1 and device.type != "mps")
        folder = chosen.resume or files.new_folder(chosen.out)
        try:
            with filelock.FileLock(folder / LOCK, timeout=0), process.stopping_gently(model.stop):
                _learn(folder, model, log, callback, progress)
            if model.stop.is_set():
                raise KeyboardInterrupt
        except filelock.Timeout:
            raise ValueError(f"Another run is using {folder}. Let it end first.") from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise OSError(f"{error.strerror}. Make room. {_advice(command, folder)}") from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt(_advice(command, folder)) from None
    if progress:
        say(f"Saved in {folder}. {_summary(model, log)}")
    return folder


def _advice(command: str, folder: Path) -> str:
    if not (folder / CONFIG).exists():
        return "Nothing had been saved yet, so run the same command again."
    return (
        f"The last checkpoint is whole. Go on with: {command} {shlex.quote(f'--resume={folder}')}"
    )
