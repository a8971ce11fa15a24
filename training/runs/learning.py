"""Updating the learner until its run ends, with the reports and the saves in between."""

import time
from contextlib import ExitStack, closing
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from training._common.files import unless_held_open
from training._common.progress import Bar
from training.evaluation.curves import plot_curves
from training.evaluation.plots import Point
from training.learner.log import RESULTS
from training.networks.devices import torch_generator
from training.runs import keeping, process, progress
from training.runs.folder import Run

_RECENT_UPDATES = 20


def _report(run: Run, row: dict[str, float], board: SummaryWriter, bar: Bar) -> None:
    """Update TensorBoard and the bar, and keep a checkpoint if one is due."""
    ppo = run.ppo
    shown = {f"train/{k}": row[k] for k in row if k not in ("steps", "seconds", *RESULTS)}
    shown["time/fps"] = ppo.steps / row["seconds"]
    status = f"{ppo.steps:,} steps"
    matches, wins, fair = (sum(ppo.log.columns[name][-_RECENT_UPDATES:]) for name in RESULTS)
    if matches:
        shown |= {"rollout/win_rate": wins / matches, "rollout/fair_shares": wins / fair}
        status += f", winning {wins / matches:.1%} (fair share {fair / matches:.0%})"
    for result in keeping.keep_if_due(run):
        shown[f"held_out/{result.against}/{result.players}"] = result.win_rate
    for name, value in shown.items():
        board.add_scalar(name, value, ppo.steps)
    bar.show(ppo.progress, status)


def _draw_curve(run: Run) -> None:
    opponents = ", ".join(spec.name for spec in run.settings.opponents)
    panel = "Training matches, which understate the saved policy"
    points = [
        Point(panel, f"against {opponents}", steps / 1e6, shares, (shares - half, shares + half))
        for steps, shares, half in zip(*progress.curve(run.ppo.log), strict=True)
    ]
    with unless_held_open():
        plot_curves(run.folder / "curve.png", points)


def learn(run: Run, callback: Any, shows_bar: bool) -> None:
    """After Ctrl-C, or an error in a callback or an evaluation, the run is saved first."""
    ppo, failure = run.ppo, None
    is_first = ppo.team.rank == 0
    with process.stopping_gently() as stop, ExitStack() as stack:
        run.save()
        bar = stack.enter_context(Bar("Training", ppo.progress, shows_bar))
        if is_first:
            keeping.catch_up(run)
            # The board hides what a killed run had logged after its last save.
            board = SummaryWriter(run.folder / "tensorboard", purge_step=ppo.steps + 1)
            stack.enter_context(board)
        if is_first and hasattr(callback, "init_callback"):
            from training.runs.callbacks import Model  # which imports Stable-Baselines3

            callback = stack.enter_context(closing(Model(run, callback)))

        saved_at = time.monotonic()
        ends, interrupted = ppo.progress >= 1, False
        while not ends:
            with torch_generator:  # so that runs in several threads take turns
                row = ppo.iterate()
            called_off = False
            try:
                if is_first:
                    _report(run, row, board, bar)
                if is_first and callback:
                    run.mark_the_network()
                    answer = callback(row | {"folder": run.folder, "network": ppo.network})
                    called_off = answer is not None and not answer
            except Exception as error:
                called_off, failure = True, error
            save_is_due = time.monotonic() - saved_at >= run.settings.save_seconds
            votes = ppo.team.sums([stop.is_set(), called_off, save_is_due])
            interrupted, called_off, save_is_due = map(bool, votes)
            ends = interrupted or called_off or ppo.progress >= 1
            if ends:
                run.save()
            elif save_is_due:
                with unless_held_open():  # the next save makes up for it
                    run.save()
                saved_at = time.monotonic()
    if failure:
        raise failure
    if is_first:
        _draw_curve(run)
    if interrupted:
        raise KeyboardInterrupt
