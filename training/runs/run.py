"""One training run, made in four steps: merge, validate, check and build."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from spoons_env.messages import brief
from training._common.files import check_unused, locked
from training._common.machine import cores
from training._common.messages import command_line, for_the_shell, say
from training.agents import importing
from training.agents.config import CONFIG, config_path
from training.networks.devices import restoring_random_state, torch_generator
from training.runs import distributed, process
from training.runs.again import check_same_run
from training.runs.build import build_learner
from training.runs.cast import checked_cast
from training.runs.folder import Run, new_folder
from training.runs.learning import learn
from training.runs.merge import Layer, merge, read_typed
from training.runs.progress import introduction, summary
from training.runs.settings import Settings, validate

_MOST_THREADS_BY_DEFAULT = 8


def train(*, callback: Any = None, progress: bool = True, **settings: Any) -> Path:
    """Train a network with PPO. Calls from several threads take turns, update by update.

    Args:
        callback: It is given each update's row of the log, with the `folder` and the `network`, and
            stops the run by returning False. It may also be a Stable-Baselines3 callback, whose
            `on_step` is called once for each update. Its `model` has `num_timesteps`, `logger`,
            `network`, a `predict` that needs masks, and a `save` that writes a checkpoint's folder.
            `EvalCallback` and `ProgressBarCallback` are refused, and so is `MaskableEvalCallback`
            for a network that reads events.
        progress: Whether to show a bar and a summary.
        **settings: The flags of `python -m training.ppo`, with underscores. `network` may also be a
            class, or a `functools.partial` of one, `rules` a dict, `task` a `Task`, and any agent
            a policy or a pool. A run stores rule bots whole. To resume one that had any other
            object, give that again.

    Returns:
        The run's folder, which `load` takes.

    Raises:
        ValueError: A setting or the network is faulty. The message names the cause.
        KeyboardInterrupt: After Ctrl-C, once the run is saved.
    """
    return make_run(settings, command_line("ppo"), callback, progress).folder


def _check_callback(callback: Any, settings: Settings) -> None:
    if not (callback is None or callable(callback) or hasattr(callback, "init_callback")):
        raise ValueError(f"callback must be a function or a BaseCallback, not {brief(callback)}.")
    had_one = settings.resumed and settings.resumed.has_callback
    if had_one and callback is None and not settings.drop_callback:
        raise ValueError(
            f"The run in {settings.resume} had a callback, which may have shaped it. Give it to "
            "train() again, or go on without it by --drop-callback (drop_callback=True)."
        )


def _threads(settings: Settings) -> int:
    own_cores = cores(shared_by=int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    return settings.threads or min(own_cores, _MOST_THREADS_BY_DEFAULT)


def _how_to_go_on(run: Run, command: str) -> str:
    if not (run.folder / CONFIG).exists():
        return "Nothing had been saved yet, so run the same command again."
    flag = for_the_shell(f"--resume={run.folder}")
    if needs := run.settings.objects + ["callback"] * run.has_callback:
        way = f"train(resume={os.fspath(run.folder)!r}, {'=..., '.join(needs)}=...)"
    elif run.ppo.team.size > 1:
        way = f"the same torchrun, and no flag of ours but {flag}"
    else:
        way = f"{command} {flag}"
    return f"The last checkpoint is whole. Go on with: {way}"


@contextmanager
def _advising(run: Run, command: str) -> Iterator[None]:
    """If the run is cut off, say how to go on."""
    try:
        yield
    except ConnectionError as error:
        raise OSError(f"{error} {_how_to_go_on(run, command)}") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(f"{error.strerror}. Make room. {_how_to_go_on(run, command)}") from None
    except KeyboardInterrupt:
        raise KeyboardInterrupt(_how_to_go_on(run, command)) from None


def make_run(
    given: Mapping[str, Any], command: str, callback: Any = None, shows_progress: bool = True
) -> Run:
    """Train as `train` does. `command` is what a user would add --resume to."""
    importing.refuse_while_importing("starts a training run", "train")
    is_first = distributed.is_first()
    with ExitStack() as stack:
        typed = read_typed(given)
        folder, out = (typed.read(name, Path | None) for name in ("resume", "out"))
        is_again = bool(out and not folder and (out / CONFIG).is_file())
        folder = out if is_again else folder
        if folder and is_first:
            config_path(folder)  # so that no lock is left in a folder that is not a run's
            stack.enter_context(locked(folder))
        if is_again:
            check_same_run(validate(merge(typed), warns=False))
            typed = typed.under(Layer({"resume": folder}))
        settings = validate(merge(typed))
        _check_callback(callback, settings)
        if settings.out and not folder:
            check_unused(settings.out)

        team, threads = distributed.join(settings.device), _threads(settings)
        if settings.num_envs < team.size:
            raise ValueError("There are more processes than games. Raise --num-envs.")
        # The caller's program gets torch back as it was.
        stack.enter_context(process.sharing_the_cores(threads))
        stack.enter_context(restoring_random_state(team.device))
        stack.enter_context(torch.enable_grad())
        cast = checked_cast(settings)
        team.sums([0])  # by now the first process has the lock, and the others have seen --out
        with torch_generator:
            ppo = build_learner(settings, cast, team, threads)
        if hasattr(callback, "init_callback"):
            from training.runs import callbacks  # which imports Stable-Baselines3

            callbacks.check(callback, ppo.network)

        if is_first and not folder:
            folder = new_folder(settings.out)
            stack.enter_context(locked(folder))
            check_unused(folder)  # another run may have been quicker
        run = Run(team.gather(folder)[0], settings, cast, ppo, has_callback=callback is not None)
        shows_progress = shows_progress and is_first
        if shows_progress:
            say(introduction(settings, ppo))
        with _advising(run, command):
            learn(run, callback, shows_progress)
    if shows_progress:
        say(f"Saved in {run.folder}. {summary(ppo)}")
    return run
