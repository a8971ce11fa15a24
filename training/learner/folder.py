"""A run's folder: its checkpoint, its log, and in `resume.safetensors` all it needs to go on."""

import itertools
import json
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor

from spoons_env import Rules
from training._cli.files import check_unused, read_json, write_csv, write_whole
from training._cli.messages import without_notices
from training._cli.rules import rule_options
from training.agents import checkpoints
from training.evaluation.curves import HELD_OUT, PROGRESS
from training.evaluation.reports import flat
from training.evaluation.results import Result, evaluate_all
from training.learner import saving
from training.learner.loop import PPO
from training.learner.resolving import stored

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
    return checkpoints.read_tensors(folder / RESUME)


def _write_config(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    settings, sizes = ppo.settings, ppo.settings.players
    rules = asdict(Rules(etiquette=settings.etiquette, **rule_options(settings.rules)))
    rules["num_players"] = sizes[0] if len(set(sizes)) == 1 else sizes
    done = {"steps_done": ppo.steps, "finished": ppo.progress >= 1, **about, "rules": rules}
    checkpoints.write_config(folder, ppo.spec, stored(settings), settings.picks_spoons, **done)


def write_checkpoint(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    checkpoints.write_tensors(folder / checkpoints.WEIGHTS, ppo.network.state_dict())
    _write_config(folder, ppo, about)


def save(folder: Path, ppo: PPO, about: Mapping[str, Any]) -> None:
    """Each file is replaced at one stroke, and any mix of old and new files can be resumed.

    Every process of a team must call it.
    """
    state = saving.state_of(ppo)
    if ppo.team.rank == 0:
        if not (folder / checkpoints.CONFIG).exists():  # with it alone, --resume can start again
            _write_config(folder, ppo, about)
        checkpoints.write_tensors(folder / RESUME, state)
        write_checkpoint(folder, ppo, about)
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
    write_whole(kept / _RESULTS, json.dumps({"format_version": 1, "results": rows}).encode())
    # From the folders, so that a stretch which a killed run played twice is listed once.
    every = (read_json(path)["results"] for path in folder.glob(f"steps-*/{_RESULTS}"))
    earlier = [row for rows in every for row in rows if row["kept_at"] <= mark]
    write_csv(folder / HELD_OUT, sorted(earlier, key=lambda row: row["kept_at"]))
    return results
