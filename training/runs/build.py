"""Step 4 of a run: build the learner. Nothing is written yet."""

from pathlib import Path

from training._common.files import check_loadable
from training.agents import checkpoints, fit
from training.agents.answers import check_answers
from training.agents.config import WEIGHTS
from training.learner.loop import PPO, TRAINING
from training.learner.team import Team
from training.networks import Network
from training.networks.devices import own_random_state, seed_torch
from training.runs import arithmetic, head_start, saving
from training.runs.cast import Cast
from training.runs.folder import RESUME, read_state
from training.runs.rehearsal import rehearse
from training.runs.seating import new_learner
from training.runs.settings import Settings


def _first_network(settings: Settings) -> Network:
    if settings.init is None:
        return settings.network.build()
    if not settings.init.folder.is_dir():
        raise ValueError(f"The run starts from {settings.init.name}, which is gone. Put it back.")
    path = settings.init.folder / WEIGHTS
    return checkpoints.checked_network(settings.network, checkpoints.read_tensors(path), path)


def build_learner(settings: Settings, cast: Cast, team: Team, threads: int = 1) -> PPO:
    """Return a learner that is ready to start or to go on. This seeds torch."""
    saved = read_state(settings.resume) if settings.resume else None
    seed_torch(team.device, TRAINING, settings.seed)
    if settings.resume and saved:
        path = settings.resume / RESUME
        weights = saving.part_of(saved.tensors, "network")
        network = checkpoints.checked_network(settings.network, weights, path)
        check_answers(network, settings.network.name, saved.answers, path)
    else:
        network = _first_network(settings)
    if not settings.task:
        fit.warn_of_unseen_rules(settings.network.name, network.blind_to, settings.largest_table)
    head_start.finish()
    rehearsed = rehearse(settings, network, team.device)
    shortcuts = settings.resumed.shortcuts if settings.resumed else ()
    if not settings.resumed and arithmetic.may_gain(settings, team.device):
        with own_random_state():
            shortcuts = team.gather(arithmetic.shortcuts_for(settings, rehearsed))[0]
    as_run = arithmetic.with_shortcuts(settings, shortcuts, team.device)
    ppo = new_learner(as_run, cast, network, team, threads)
    ppo.shortcuts = shortcuts
    if saved:
        saving.restore(ppo, settings.network, saved.tensors, path)
    else:
        check_loadable(Path(RESUME), saving.size_to_come(ppo), checkpoints.MAX_TENSOR_BYTES)
    if settings.compile:
        network.compile()
    return ppo
