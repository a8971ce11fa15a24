"""A run's folder: its checkpoint, its log, and in `resume.safetensors` all it needs to go on."""

import itertools
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from spoons_env import Rules
from training._cli.files import check_unused
from training._cli.messages import warn
from training._cli.rules import rule_options
from training.agents import checkpoints
from training.agents.blueprints import Blueprint
from training.evaluation.curves import PROGRESS
from training.learner.log import FIRST_COLUMNS, Log
from training.learner.ppo import PPO
from training.learner.resolving import stored
from training.learner.tables import RESULTS
from training.networks import Network

RESUME = "resume.safetensors"
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")  # Adam's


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


def write_config(folder: Path, model: PPO) -> None:
    settings, sizes = model.settings, model.settings.players
    rules = asdict(Rules(etiquette=settings.etiquette, **rule_options(settings.rules)))
    checkpoints.write_config(
        folder,
        model.policy.blueprint,
        stored(settings),
        steps_done=model.num_timesteps,
        finished=model.progress >= 1,
        met_strangers=model.met_strangers,
        rules=rules | {"num_players": sizes[0] if len(set(sizes)) == 1 else sizes},
    )


def _tensors(model: PPO, log: Log) -> dict[str, torch.Tensor]:
    collector = model.collector
    parts = {
        "network": model.network.state_dict(),
        "actor": collector.actor.network.state_dict(),
        **{f"snapshot{i}": each.network.state_dict() for i, each in enumerate(collector.snapshots)},
        "adam": {
            f"{name}/{key}": value
            for name, parameter in model.network.named_parameters()
            for key, value in model.policy.optimizer.state.get(parameter, {}).items()
        },
        "log": {f"{i:03}/{name}": log[name] for i, name in enumerate(log.columns)},
        "tables": collector.state() | {"torch": torch.get_rng_state()},
    }
    return {
        f"{part}/{name}": torch.as_tensor(value)
        for part, named in parts.items()
        for name, value in named.items()
    }


def save(folder: Path, model: PPO, log: Log) -> None:
    """Each file is replaced at one stroke, and any mix of old and new files can be resumed."""
    if not (folder / checkpoints.CONFIG).exists():  # with it alone, --resume can start again
        write_config(folder, model)
    checkpoints.write_tensors(folder / RESUME, _tensors(model, log))
    checkpoints.write_tensors(folder / checkpoints.WEIGHTS, model.network.state_dict())
    write_config(folder, model)
    log.write_table(folder / PROGRESS)


class Saved:
    """A run as it was last saved, in either format."""

    def __init__(self, folder: Path, blueprint: Blueprint) -> None:
        self._folder, self._path, self._blueprint = folder, folder / RESUME, blueprint
        if not self._path.exists():
            raise ValueError(f"{folder} has no {RESUME}. Start a new run from it with --init.")
        self._tensors = checkpoints.read_tensors(self._path)
        self.network, self.log = self._network("network"), self._log()

    def _part(self, part: str) -> dict[str, torch.Tensor]:
        named = ((*name.partition("/"), value) for name, value in sorted(self._tensors.items()))
        return {name: value for first, _, name, value in named if first == part}

    def _network(self, part: str) -> Network:
        return checkpoints.checked_network(self._blueprint, self._part(part), self._path)

    def _damaged(self) -> ValueError:
        return ValueError(
            f"{self._path} is damaged. Start a new run from {self._folder} with --init."
        )

    def _log(self) -> Log:
        columns = {name.partition("/")[2]: column for name, column in self._part("log").items()}
        table = self._tensors.get("progress", torch.zeros(0))  # as format 1 has it
        if table.shape[1:] == (len(FIRST_COLUMNS),):
            columns = dict(zip(FIRST_COLUMNS, table.T, strict=True))
        if not (
            columns.keys() >= set(FIRST_COLUMNS)
            and {column.shape for column in columns.values()} == {(columns["steps"].numel(),)}
            and all((columns[k].isfinite() & (columns[k] >= 0)).all() for k in FIRST_COLUMNS)
        ):
            raise self._damaged()
        return Log({name: column.double().tolist() for name, column in columns.items()})

    def _restore_optimizer(self, model: PPO) -> None:
        moments = self._part("adam")
        for name, parameter in model.network.named_parameters():
            if own := {k: moments.pop(f"{name}/{k}") for k in _MOMENTS if f"{name}/{k}" in moments}:
                shapes = [(value.dtype, value.shape) for value in own.values()]
                if shapes != [(torch.float32, ()), *[(parameter.dtype, parameter.shape)] * 2]:
                    raise self._damaged()
                on_device = {key: value.to(parameter.device) for key, value in own.items()}
                model.policy.optimizer.state[parameter] = on_device
        if moments:
            raise self._damaged()

    def _restore_tables(self, model: PPO) -> bool:
        if not (state := self._part("tables")):  # format 1 kept no games
            return False
        try:
            model.collector.actor.take_weights(self._part("actor"))
            torch.set_rng_state(state.pop("torch"))
            model.collector.restore({name: value.numpy() for name, value in state.items()})
        except (ValueError, LookupError, TypeError, RuntimeError, OverflowError):
            warn(f"The games in {self._path} do not fit this run, so new ones are dealt.")
            return False
        return True

    def restore(self, model: PPO) -> None:
        """The model must have been made with this one's network."""
        log, collector = self.log, model.collector
        model.num_timesteps, model._n_updates = int(log.last("steps")), len(log)
        model.seconds, model.imitation = log.last("seconds"), log.last("imitation", model.imitation)
        model.recent_results.extend(np.column_stack([log[name] for name in RESULTS]).tolist())
        self._restore_optimizer(model)
        for number, snapshot in enumerate(collector.snapshots):
            snapshot.take_weights(self._network(f"snapshot{number}").state_dict())
        if self._restore_tables(model):
            model._last_obs = collector.tables.now.observation  # so that `learn` deals no others
        else:
            seeds = np.random.SeedSequence([model.settings.seed, model.num_timesteps])
            collector.tables.seed(int(seeds.generate_state(1)[0]))
