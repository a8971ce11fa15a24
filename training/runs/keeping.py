"""The checkpoints that a run keeps along the way, and their results against held-out agents."""

from training._common.files import read_json, unless_held_open, write_csv, write_json
from training._common.messages import without_notices
from training.agents.config import CONFIG
from training.evaluation.curves import HELD_OUT, kept_by
from training.evaluation.entrants import enter
from training.evaluation.report import flat
from training.evaluation.results import Result, evaluate_each
from training.runs.folder import Run

HELD_OUT_SEED = 2**41  # a final evaluation should use other deals
_RESULTS = "results.json"


def _mark_just_passed(run: Run) -> int | None:
    """The multiple of `keep_steps` that the last update has passed, if any."""
    settings, every = run.settings, run.settings.keeps_every
    if not (every and len(run.ppo.log)):
        return None
    *_, before, now = 0, *map(int, run.ppo.log.columns["steps"][-2:])
    if settings.steps and settings.steps_to_reach and now >= settings.steps_to_reach:
        now = max(now, settings.steps)  # it may have ended short, to stay within a budget
    return now // every * every if now // every > before // every else None


def _evaluate(run: Run, mark: int) -> list[Result]:
    settings, kept = run.settings, run.folder / f"steps-{mark}"
    with without_notices():  # it is unfinished, as it is meant to be
        results = list(
            evaluate_each(
                enter([kept]),
                settings.held_out,
                sorted(set(settings.players)),
                settings.all_rules,
                matches=settings.held_out_matches,
                seed=HELD_OUT_SEED,
                threads=settings.threads,
                device=str(run.ppo.team.device),
            )
        )
    rows = [{"kept_at": mark} | flat(result.as_dict()) for result in results]
    write_json(kept / _RESULTS, {"format_version": 1, "results": rows})
    return results


def _write_table(run: Run, last_mark: int) -> None:
    """Read from the folders, so that a stretch which a killed run played twice is listed once."""
    rows = []
    for mark, kept in kept_by(run.folder).items():
        if mark <= last_mark and (kept / _RESULTS).exists():
            rows += read_json(kept / _RESULTS)["results"]
    with unless_held_open():
        write_csv(run.folder / HELD_OUT, rows)


def keep_if_due(run: Run) -> list[Result]:
    """Call it after each update."""
    mark = _mark_just_passed(run)
    if mark is None:
        return []
    kept = run.folder / f"steps-{mark}"
    (kept / _RESULTS).unlink(missing_ok=True)  # a killed run may have come this far before
    run.write_checkpoint(kept)
    if not run.settings.held_out:
        return []
    results = _evaluate(run, mark)
    _write_table(run, mark)
    return results


def catch_up(run: Run) -> None:
    """Make whatever a resumed run had failed to keep or to evaluate before it was saved."""
    mark = _mark_just_passed(run)
    if mark is not None and not (run.folder / f"steps-{mark}" / CONFIG).exists():
        run.write_checkpoint(run.folder / f"steps-{mark}")
    passed = [each for each in kept_by(run.folder) if each <= max(mark or 0, run.ppo.steps)]
    if not (run.settings.held_out and passed):
        return
    for each in passed:
        kept = run.folder / f"steps-{each}"
        if (kept / CONFIG).exists() and not (kept / _RESULTS).exists():
            _evaluate(run, each)
    _write_table(run, passed[-1])
