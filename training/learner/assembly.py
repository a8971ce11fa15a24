"""From settings to a model that is ready to learn."""

from dataclasses import replace

import numpy as np

from spoons_env.bots import Policy
from training._cli import head_start
from training._cli.messages import warn
from training.agents import checkpoints, names
from training.agents.blueprints import Blueprint
from training.learner.folder import Saved
from training.learner.log import Log
from training.learner.policy import MaskedPolicy, try_out
from training.learner.ppo import PPO
from training.learner.process import pick_device, seed_torch
from training.learner.settings import Settings
from training.learner.tables import TRAINING, Tables
from training.networks import Network

_ROWS_TRIED = 256


def _saved(settings: Settings, blueprint: Blueprint) -> Saved | None:
    folder = settings.resume
    if folder is None:
        return None
    written = any(folder.glob("*.safetensors")) or checkpoints.read_config(folder)["steps_done"]
    return Saved(folder, blueprint) if written else None  # or it was cut off in its first save


def _first_network(settings: Settings, blueprint: Blueprint) -> Network:
    if settings.init is None:
        return blueprint.build()
    if (folder := names.checkpoint_folder(settings.init)) is None:
        raise ValueError(f"The run starts from {settings.init}, which is gone. Put it back.")
    path = folder / checkpoints.WEIGHTS
    return checkpoints.checked_network(blueprint, checkpoints.read_tensors(path), path)


def _meets_strangers(settings: Settings, players: list[Policy]) -> bool:
    start = settings.resume or (settings.init and names.checkpoint_folder(settings.init))
    before = start and checkpoints.read_config(start)["met_strangers"]
    if met := bool(before or any(map(names.knows_strangers, players))):
        warn("This run trains with strangers, so its scores on strangers and race will be void.")
    return met


def assemble(settings: Settings, blueprint: Blueprint, overlap: bool = False) -> tuple[PPO, Log]:
    """It seeds torch, and writes nothing."""
    device, saved = pick_device(settings.device), _saved(settings, blueprint)
    seed_torch(int(np.random.SeedSequence([TRAINING, settings.seed]).generate_state(1)[0]), device)
    network = (saved.network if saved else _first_network(settings, blueprint)).to(device)
    manners = {"slip": settings.slip, "attention": settings.attention}
    opponents = [names.load_with(name, manners) for name in settings.opponents]
    teacher = names.load(settings.teacher)
    tables = Tables(settings, opponents, teacher, network.history)
    rules = replace(tables.rules, num_players=settings.players[0], etiquette=settings.etiquette)
    players = [(blueprint.name, network), *zip(settings.opponents, opponents, strict=True)]
    for name, player in () if settings.task else players:  # a task's rules are not the user's doing
        names.warn_of_misfit(name, player, rules)
    for name in settings.held_out:
        names.load(name)  # so that a mistake is found now
    head_start.finish()
    tables.reset()
    try_out(network, tables.now, tables.hands(np.arange(min(tables.num_envs, _ROWS_TRIED))))
    policy = {"blueprint": blueprint, "learn_race": settings.learn_race, "network": network}
    model = PPO(MaskedPolicy, tables, settings, policy, overlap, device)
    model.met_strangers = _meets_strangers(settings, [*opponents, teacher])
    if saved:
        saved.restore(model)
    else:
        model._last_obs = tables.now.observation  # so that `learn` deals no others
    return model, saved.log if saved else Log()
