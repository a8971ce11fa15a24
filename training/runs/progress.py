"""What a run makes of its log: `progress.csv`, its learning curve, and what it tells the user."""

import itertools
import math
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from training._common.files import write_csv
from training._common.messages import as_flag
from training.learner.log import RESULTS, Log
from training.learner.loop import PPO
from training.runs.settings import Settings

_POINTS = 40
_MATCHES_A_POINT = 200
_MATCHES_A_LOOK = 2000
_SHOWN = "reward stall_cost optimizer learning_rate gae_lambda num_envs rollout minibatch"


def write_table(log: Log, path: Path) -> None:
    def cell(number: float) -> float:
        return float(f"{number:.10g}") if number % 1 else int(number)

    rows = zip(*log.columns.values(), strict=True)
    write_csv(path, (dict(zip(log.columns, map(cell, row), strict=True)) for row in rows))


def curve(log: Log) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps; wins as a multiple of the fair share; and the half-width of a 95% interval."""
    some = log["matches"] > 0
    if not some.any():
        return np.zeros(0), np.zeros(0), np.zeros(0)
    ended = log["matches"][some].cumsum()
    points = min(_POINTS, len(ended), max(int(ended[-1]) // _MATCHES_A_POINT, 1))
    # Cut by matches, not steps: few have ended early in a run, and alone they would be noise.
    lasts = np.unique(np.searchsorted(ended, ended[-1] * np.arange(1, points + 1) / points))
    matches, wins, fair = (np.diff(log[name][some].cumsum()[lasts], prepend=0) for name in RESULTS)
    error = np.sqrt(np.maximum(wins * (1 - wins / matches), 1))
    return log["steps"][some][lasts], wins / fair, 1.96 * error / fair


def seconds_to_beat(log: Log) -> float | None:
    """When a stretch of training matches first put the learner clearly above the fair share.

    Look k may err with chance 0.05 / (k (k + 1)), and those add up to 5% however many are made.
    """
    matches, wins, fair = (np.append(0, log[name].cumsum()) for name in RESULTS)
    start = 0
    for look in itertools.count(1):
        end = int(np.searchsorted(matches, matches[start] + _MATCHES_A_LOOK))
        if end == len(matches):
            break
        expected = fair[end] - fair[start]
        bar = -ndtri(0.05 / look / (look + 1)) * math.sqrt(expected)
        if wins[end] - wins[start] - expected > bar:
            return log.columns["seconds"][end - 1]
        start = end
    return None


def introduction(settings: Settings, ppo: PPO) -> str:
    if settings.resume and ppo.progress >= 1:
        return f"The run in {settings.resume} has finished already."
    where = str(ppo.team.device)
    if ppo.settings.shares > 1:
        where += f" in {ppo.settings.shares} threads"
    if ppo.settings.bf16:
        where += " in bfloat16"
    if ppo.team.size > 1:
        where += f" in {ppo.team.size} processes"
    if ppo.env.device.type != ppo.team.device.type:
        where += f", with its games on {ppo.env.device}"
    teacher = "It has no teacher, and learns from rewards alone."
    if settings.teacher and settings.imitates:
        lesson = f"for {settings.imitation_share:.0%} of the run"
        if settings.etiquette:
            lesson += ", and for the calls throughout"
        teacher = f"Its teacher is {settings.teacher.name}, {lesson}."
    spoons = "It learns to pick spoons." if settings.picks_spoons else "It picks spoons at random."
    shown = ", ".join(f"{as_flag(name)} {getattr(settings, name)}" for name in _SHOWN.split())
    if settings.resume:
        where += f", from step {ppo.steps:,}"
    return f"Training {settings.network.name} on {where}. {teacher} {spoons}\nIt uses {shown}."


def summary(ppo: PPO) -> str:
    text = f"{ppo.steps:,} steps in {ppo.log.last('seconds') / 60:.1f} minutes"
    total = sum(ppo.seconds.values())
    if total:  # there is none if it was resumed with nothing left
        shares = [f"{name} {seconds / total:.0%}" for name, seconds in ppo.seconds.items()]
        text += f" ({', '.join(shares)})"
    if beaten := seconds_to_beat(ppo.log):
        text += f". Ahead of its opponents after {beaten / 60:.1f} minutes"
    return text + "."
