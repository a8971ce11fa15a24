"""One training run, from its settings to its folder."""

import errno
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock
import torch
from torch.utils.tensorboard import SummaryWriter

from training._cli import head_start
from training._cli.files import LOCK, unless_held_open
from training._cli.machine import cores
from training._cli.messages import as_flag, command_line, for_the_shell, quoted, say, warn
from training._cli.progress import Bar
from training.agents import checkpoints, importing, names
from training.agents.specs import NetworkSpec
from training.learner import folder as files
from training.learner import process, saving
from training.learner.log import RESULTS
from training.learner.loop import PPO, TRAINING
from training.learner.rehearsal import rehearse
from training.learner.resolving import resolve
from training.learner.settings import Settings
from training.learner.team import Team, join

_SHOWN = "reward stall_cost optimizer learning_rate gae_lambda num_envs rollout minibatch"
_RECENT_UPDATES = 20


def assemble(settings: Settings, spec: NetworkSpec, team: Team, threads: int = 1) -> PPO:
    """A learner that is ready to go on. It seeds torch, and writes nothing."""
    state = files.read_state(settings.resume) if settings.resume else None
    process.seed_torch(team.device, TRAINING, settings.seed)
    if state is not None and settings.resume:
        path = settings.resume / files.RESUME
        network = checkpoints.checked_network(spec, saving.part_of(state, "network"), path)
    elif settings.init is None:
        network = spec.build()
    elif folder := names.checkpoint_folder(settings.init):
        path = folder / checkpoints.WEIGHTS
        network = checkpoints.checked_network(spec, checkpoints.read_tensors(path), path)
    else:
        raise ValueError(f"The run starts from {settings.init}, which is gone. Put it back.")
    for name in settings.held_out:
        names.load(name)  # so that a mistake is found now
    head_start.finish()
    rehearse(settings, spec, network, team.device)
    ppo = PPO(settings, spec, network, team, threads)
    if state is not None:
        saving.restore(ppo, state, path)
    if settings.compile:
        network.compile()
    return ppo


def _about(ppo: PPO, has_callback: bool) -> dict[str, bool]:
    """What the run's config says of it, besides its settings. It also warns of misfits."""
    settings, env = ppo.settings, ppo.env
    rules = replace(env.rules, num_players=settings.players[0], etiquette=settings.etiquette)
    for player in () if settings.task else (ppo.network, *ppo.opponents.values()):
        names.warn_of_misfit(getattr(player, "name", ppo.spec.name), player, rules)
    start = settings.resume or (settings.init and names.checkpoint_folder(settings.init))
    before = start and checkpoints.read_config(start)["met_strangers"]
    if met := bool(
        before or any(map(names.knows_strangers, [*ppo.opponents.values(), env.teacher]))
    ):
        warn("This run trains with strangers, so its scores on strangers and race will be void.")
    return {"met_strangers": met, "has_callback": has_callback}


def _introduction(ppo: PPO) -> str:
    settings, team = ppo.settings, ppo.team
    where = f"{team.device}" + f" in {team.size} processes" * (team.size > 1)
    where += f", with its games on {ppo.env.device}" * (ppo.env.device.type != team.device.type)
    teacher = "It has no teacher, and learns from rewards alone."
    if settings.imitates:
        teacher = (
            f"Its teacher is {settings.teacher}, for {settings.imitation_share:.0%} of the run"
        )
        teacher += ", and for the calls throughout." if settings.etiquette else "."
    shown = ", ".join(f"{as_flag(name)} {getattr(settings, name)}" for name in _SHOWN.split())
    spoons = "It learns to pick spoons." if settings.picks_spoons else "It picks spoons at random."
    return f"Training {settings.network} on {where}. {teacher} {spoons}\nIt uses {shown}."


def _summary(ppo: PPO) -> str:
    text = f"{ppo.steps:,} steps in {ppo.log.last('seconds') / 60:.1f} minutes"
    if total := sum(ppo.seconds.values()):  # none if it was resumed with nothing left
        text += f" ({', '.join(f'{name} {s / total:.0%}' for name, s in ppo.seconds.items())})"
    if beaten := ppo.log.seconds_to_beat():
        text += f". Ahead of its opponents after {beaten / 60:.1f} minutes"
    return text + "."


def _report(folder: Path, ppo: PPO, about: Any, row: Any, board: SummaryWriter, bar: Bar) -> None:
    """After an update: TensorBoard, the bar and, when it is due, a checkpoint to keep."""
    shown = {f"train/{k}": row[k] for k in row if k not in ("steps", "seconds", *RESULTS)}
    shown["time/fps"], status = ppo.steps / row["seconds"], f"{ppo.steps:,} steps"
    matches, wins, fair = (sum(ppo.log.columns[name][-_RECENT_UPDATES:]) for name in RESULTS)
    if matches:
        shown |= {"rollout/win_rate": wins / matches, "rollout/fair_shares": wins / fair}
        status += f", winning {wins / matches:.1%} (fair share {fair / matches:.0%})"
    before, every = int([0, *ppo.log.columns["steps"][-2:]][-2]), ppo.settings.keeps_every
    if every and ppo.steps // every > before // every:
        for result in files.keep(folder, ppo, about, ppo.steps // every * every):
            shown[f"held_out/{result.against}/{result.players}"] = result.win_rate
    for name, value in shown.items():
        board.add_scalar(name, value, ppo.steps)
    bar.show(ppo.progress, status)


def _learn(folder: Path, ppo: PPO, about: Any, callback: Any, progress: bool) -> None:
    leads, failure = ppo.team.rank == 0, None
    with process.stopping_gently() as stop, ExitStack() as stack:
        files.save(folder, ppo, about)
        bar = stack.enter_context(Bar("Training", ppo.progress, progress))
        if leads:  # the board hides what a killed run had logged after its last save
            board = SummaryWriter(folder / "tensorboard", purge_step=ppo.steps + 1)
            stack.enter_context(board)
        if leads and hasattr(callback, "init_callback"):
            from training.learner.callbacks import Model

            model = Model(ppo, callback, folder, lambda to: files.write_checkpoint(to, ppo, about))
            callback = stack.enter_context(closing(model))
        saved, ends, stopped = time.monotonic(), ppo.progress >= 1, False
        while not ends:
            row, go_on = ppo.iterate(), None
            try:
                if leads:
                    _report(folder, ppo, about, row, board, bar)
                if leads and callback:
                    go_on = callback(row | {"folder": folder, "network": ppo.network})
            except Exception as error:
                go_on, failure = False, error  # the run is sound, so it is saved first
            is_due = time.monotonic() - saved >= ppo.settings.save_seconds
            votes = [stop.is_set(), not (go_on is None or go_on), is_due]
            stopped, called_off, is_due = map(bool, ppo.team.sums(votes))
            if (ends := stopped or called_off or ppo.progress >= 1) or is_due:
                files.save(folder, ppo, about)
                saved = time.monotonic()
    if failure:
        raise failure
    if leads:
        with unless_held_open():
            ppo.log.draw_curve(folder / "curve.png", ppo.settings.opponents)
    if stopped:
        raise KeyboardInterrupt


def train(*, callback: Any = None, progress: bool = True, **settings: Any) -> Path:
    """Train a network with PPO.

    Args:
        callback: It is given each update's row of the log, with the `folder` and the `network`, and
            stops the run by returning False. It may also be a Stable-Baselines3 callback.
        progress: Whether to show a bar and a summary.
        **settings: The flags of `python -m training.ppo`, with underscores. `network` may also be a
            class, or a `functools.partial` of one, and `rules` a dict.

    Returns:
        The run's folder, which `load` takes.

    Raises:
        ValueError: A setting or the network is faulty. The message names the cause.
        KeyboardInterrupt: After Ctrl-C, once the run is saved.
    """
    return run(settings, command_line("ppo"), callback, progress)


def run(
    given: Mapping[str, Any], command: str, callback: Any = None, progress: bool = True
) -> Path:
    """As `train`. If it is cut off, it says to go on by adding --resume to `command`."""
    if importing.importing:
        raise ValueError(
            f"Importing {importing.importing[-1]} starts a training run. "
            'Put its call of train() under if __name__ == "__main__":'
        )
    if not (callback is None or callable(callback) or hasattr(callback, "init_callback")):
        raise ValueError(f"callback must be a function or a BaseCallback, not {quoted(callback)}.")
    settings, spec = resolve(given)
    had_callback = settings.resume and checkpoints.read_config(settings.resume).get("has_callback")
    if had_callback and callback is None and not settings.drop_callback:
        raise ValueError(
            f"The run in {settings.resume} had a callback, which may have shaped it. Give it to "
            "train() again, or go on without it by --drop-callback (drop_callback=True)."
        )
    team = join(settings.device)
    if settings.num_envs < team.size:
        raise ValueError("There are more processes than games. Raise --num-envs.")
    own_cores = max(cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
    threads, progress = settings.threads or min(own_cores, 8), progress and team.rank == 0
    with ExitStack() as stack:  # the caller's program gets torch back as it was
        stack.enter_context(process.sharing_the_cores(threads))
        stack.enter_context(process.own_random_state(team.device))
        stack.enter_context(torch.enable_grad())
        ppo = assemble(settings, spec, team, threads)
        if hasattr(callback, "init_callback"):
            from training.learner.callbacks import check

            check(callback, ppo.network)
        about = _about(ppo, callback is not None)
        team.sums([0])  # so that nobody finds the folder in use by this very run
        folder = team.first(
            settings.resume or (None if team.rank else files.new_folder(settings.out))
        )
        try:
            if team.rank == 0:
                stack.enter_context(filelock.FileLock(folder / LOCK, timeout=0))
            if progress:
                say(_introduction(ppo))
            _learn(folder, ppo, about, callback, progress)
        except filelock.Timeout:
            raise ValueError(f"Another run is using {folder}. Let it end first.") from None
        except ConnectionError as error:
            raise OSError(f"{error} {_advice(command, folder, ppo, callback)}") from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            advice = _advice(command, folder, ppo, callback)
            raise OSError(f"{error.strerror}. Make room. {advice}") from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt(_advice(command, folder, ppo, callback)) from None
    if progress:
        say(f"Saved in {folder}. {_summary(ppo)}")
    return folder


def _advice(command: str, folder: Path, ppo: PPO, callback: Any) -> str:
    if not (folder / checkpoints.CONFIG).exists():
        return "Nothing had been saved yet, so run the same command again."
    way = f"{command} {(flag := for_the_shell(f'--resume={folder}'))}"
    if callback is not None:
        way = f"train(resume={os.fspath(folder)!r}, callback=...)"
    elif ppo.team.size > 1:
        way = f"the same torchrun, and no flag of ours but {flag}"
    return f"The last checkpoint is whole. Go on with: {way}"
