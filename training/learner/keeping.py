"""Checkpoints that are kept along a run, and their evaluation against held-out opponents."""

import json
from pathlib import Path

from training._cli.files import read_json, write_csv, write_whole
from training._cli.messages import without_notices
from training._cli.rules import rule_options
from training.agents import checkpoints
from training.evaluation.curves import HELD_OUT
from training.evaluation.reports import flat
from training.evaluation.results import evaluate_all
from training.learner.folder import write_config
from training.learner.ppo import PPO

HELD_OUT_SEED = 2**41  # a final evaluation should use other deals
_RESULTS = "results.json"


def _place(folder: Path, mark: int) -> Path:
    return folder / f"steps-{mark}"


def keep(folder: Path, model: PPO, mark: int) -> None:
    """`mark` is the multiple of `keep_steps` that the run has just passed."""
    settings, kept = model.settings, _place(folder, mark)
    kept.mkdir(exist_ok=True)
    checkpoints.write_tensors(kept / checkpoints.WEIGHTS, model.network.state_dict())
    write_config(kept, model)
    if not settings.held_out:
        return
    with without_notices():  # it is unfinished, as it is meant to be
        results = evaluate_all(
            [kept],
            settings.held_out,
            sorted(set(settings.players)),
            matches=settings.held_out_matches,
            seed=HELD_OUT_SEED,
            threads=settings.threads,
            etiquette=settings.etiquette,
            **rule_options(settings.rules),
        )
    rows = [{"kept_at": mark} | flat(result.as_dict()) for result in results]
    write_whole(kept / _RESULTS, json.dumps({"format_version": 1, "results": rows}).encode())
    for result in results:
        model.logger.record(f"held_out/{result.against}/{result.players}", result.win_rate)
    # From the folders, so that a stretch which a killed run played twice is listed once.
    every = (read_json(path)["results"] for path in folder.glob(f"steps-*/{_RESULTS}"))
    earlier = [row for rows in every for row in rows if row["kept_at"] <= mark]
    write_csv(folder / HELD_OUT, sorted(earlier, key=lambda row: row["kept_at"]))
