"""A run's folder: its checkpoint, its log, and in `resume.safetensors` all it needs to go on."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from training._cli.files import check_unused, read_json, unless_held_open, write_csv, write_json
from training._cli.messages import without_notices
from training._cli.rules import rule_options
from training.agents import checkpoints
from training.evaluation.curves import HELD_OUT, PROGRESS
from training.evaluation.reports import flat
from training.evaluation.results import Result, evaluate_all
from training.learner import saving
from training.learner.loop import PPO
from training.learner.resolving import stored
from training.networks import calling

RESUME = "resume.safetensors"
HELD_OUT_SEED = 2**41  # a final evaluation should use other deals
_RESULTS = "results.json"


def new_folder(out: Path | None) -> Path:
    if out is not None:
        check_unused(out)
        out.mkdir(parents=True, exist_ok=True)
        return out
    name = time.strftime("run-%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = Path("checkpoints", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def read_state(folder: Path) -> dict[str, Tensor] | None:
    """None if the run was cut off in its first save."""
    if not (any(folder.glob("*.safetensors")) or checkpoints.read_config(folder)["steps_done"]):
        return None
    if not (folder / RESUME).exists():
        raise ValueError(f"{folder} has no {RESUME}. Start a new run from it with --init.")
    state = checkpoints.read_tensors(folder / RESUME)
    if checkpoints.read_config(folder)["format_version"] < checkpoints.FORMAT:
        _check_copies_agree(folder, state)
    return state


def _check_copies_agree(folder: Path, state: saving.State) -> None:
    """Older files have no checksum, but both hold the weights, so that damage shows."""
    try:
        policy, steps = checkpoints.read_tensors(folder / checkpoints.WEIGHTS), saving.log_in(state)
    except ValueError:  # the one is written again, and the other is refused later
        return
    ours = saving.part_of(state, "network")
    same_save = steps.last("steps") == checkpoints.read_config(folder)["steps_done"]
    if same_save and not all(torch.equal(ours.get(k, each), each) for k, each in policy.items()):
        raise ValueError(
            f"In {folder}, {RESUME} and {checkpoints.WEIGHTS} have different weights, so one is "
            f"damaged. Restore it from a copy; or to go on from {RESUME}, move the other away."
        )


def _write_config(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    settings, sizes = ppo.settings, ppo.settings.players
    rules = asdict(settings.largest_table)
    rules["num_players"] = sizes[0] if len(set(sizes)) == 1 else sizes
    done = {"steps_done": ppo.steps, "finished": ppo.progress >= 1, **about, "rules": rules}
    checkpoints.write_config(folder, ppo.spec, stored(settings), settings.picks_spoons, **done)


def _check_finite(ppo: PPO) -> None:
    """Such weights could not be loaded, and would be written over sound ones."""
    if not all(each.isfinite().all() for each in ppo.network.parameters()):
        raise calling.not_finite(ppo.network, "its weights")


def write_checkpoint(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    _check_finite(ppo)
    folder.mkdir(parents=True, exist_ok=True)
    checkpoints.write_tensors(folder / checkpoints.WEIGHTS, ppo.network.state_dict())
    _write_config(folder, ppo, about)


def save(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    """Each file is replaced at one stroke, and any mix of old and new files can be resumed.

    Every process of a team must call it.
    """
    _check_finite(ppo)
    state = saving.state_of(ppo)
    if ppo.team.rank == 0:
        if not (folder / checkpoints.CONFIG).exists():  # with it alone, --resume can start again
            _write_config(folder, ppo, about)
        moments = 0 if len(ppo.log) else 2 * sum(each.nbytes for each in ppo.network.parameters())
        checkpoints.write_tensors(folder / RESUME, state, moments)
        write_checkpoint(folder, ppo, about)
        with unless_held_open():
            ppo.log.write_table(folder / PROGRESS)


def keep(folder: Path, ppo: PPO, about: Mapping[str, Any], mark: int) -> list[Result]:
    """`mark` is the multiple of `keep_steps` that the run has just passed."""
    settings, kept = ppo.settings, folder / f"steps-{mark}"
    write_checkpoint(kept, ppo, about)
    if not settings.held_out:
        return []
    with without_notices():  # it is unfinished, as it is meant to be
        results = evaluate_all(
            [kept],
            settings.held_out,
            sorted(set(settings.players)),
            matches=settings.held_out_matches,
            seed=HELD_OUT_SEED,
            threads=settings.threads,
            device=str(ppo.team.device),
            etiquette=settings.etiquette,
            **rule_options(settings.rules),
        )
    rows = [{"kept_at": mark} | flat(result.as_dict()) for result in results]
    write_json(kept / _RESULTS, {"format_version": 1, "results": rows})
    # From the folders, so that a stretch which a killed run played twice is listed once.
    every = (read_json(path)["results"] for path in folder.glob(f"steps-*/{_RESULTS}"))
    earlier = [row for rows in every for row in rows if row["kept_at"] <= mark]
    with unless_held_open():
        write_csv(folder / HELD_OUT, sorted(earlier, key=lambda row: row["kept_at"]))
    return results
