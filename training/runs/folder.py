"""A run's folder: its checkpoint, its log, and in `resume.safetensors` all it needs to go on."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from training._common.files import check_loadable, check_unused, unless_held_open
from training.agents import checkpoints, migrations
from training.agents.config import CONFIG, Config, read_config, write_config
from training.evaluation.curves import PROGRESS
from training.learner.loop import PPO
from training.networks import calling
from training.runs import progress, saving
from training.runs.cast import Cast
from training.runs.settings import Settings

RESUME = "resume.safetensors"
_FIRST_FORMAT_WITH_CHECKSUMS = 3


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
    """Return None if the run was cut off in its first save."""
    config = read_config(folder)
    if not (any(folder.glob("*.safetensors")) or config.steps):
        return None
    if not (folder / RESUME).exists():
        raise ValueError(f"{folder} has no {RESUME}. Start a new run from it with --init.")
    state = migrations.upgraded_state(checkpoints.read_tensors(folder / RESUME))
    if config.format_version < _FIRST_FORMAT_WITH_CHECKSUMS:
        _check_copies_agree(folder, config, state)
    return state


def _check_copies_agree(folder: Path, config: Config, state: Mapping[str, Tensor]) -> None:
    """Both files hold the weights, so damage shows even without a checksum."""
    try:
        weights = checkpoints.read_tensors(folder / checkpoints.WEIGHTS)
        is_same_save = saving.log_in(state).last("steps") == config.steps
    except ValueError:  # the one is written again, and the other is refused later
        return
    copies = saving.part_of(state, "network")
    agree = all(torch.equal(copies.get(name, each), each) for name, each in weights.items())
    if is_same_save and not agree:
        raise ValueError(
            f"In {folder}, {RESUME} and {checkpoints.WEIGHTS} have different weights, so one is "
            f"damaged. Restore it from a copy; or to go on from {RESUME}, move the other away."
        )


@dataclass(frozen=True)
class Run:
    """A learner with its folder."""

    folder: Path
    settings: Settings
    cast: Cast
    ppo: PPO
    has_callback: bool

    def _write_config(self, folder: Path) -> None:
        settings = self.settings
        config = Config(
            network=settings.network.name,
            options=settings.network.options,
            temperature=settings.temperature,
            learn_race=settings.picks_spoons,
            features=settings.network.uses_features,
            training=settings.stored(),
            steps=self.ppo.steps,
            finished=self.ppo.progress >= 1,
            met_strangers=self.cast.met_strangers,
            has_callback=self.has_callback,
            learned_from=self.cast.learned_from,
        )
        rules = asdict(settings.largest_table)
        if len(set(settings.players)) > 1:
            rules["num_players"] = settings.players
        write_config(folder, config, rules)

    def _check_finite(self) -> None:
        """Such weights could not be loaded, and would be written over sound ones."""
        if not all(each.isfinite().all() for each in self.ppo.network.parameters()):
            raise calling.not_finite(self.ppo.network, "its weights")

    def write_checkpoint(self, folder: Path) -> None:
        self._check_finite()
        folder.mkdir(parents=True, exist_ok=True)
        checkpoints.write_tensors(folder / checkpoints.WEIGHTS, self.ppo.network.state_dict())
        self._write_config(folder)

    def save(self) -> None:
        """Replace each file atomically. Any mix of old and new files can be resumed.

        Every process of a team must call it.
        """
        self._check_finite()
        state = saving.state_of(self.ppo)
        if self.ppo.team.rank != 0:
            return
        if not (self.folder / CONFIG).exists():  # with it alone, --resume can start again
            self._write_config(self.folder)
        if not len(self.ppo.log):
            moments = 2 * sum(each.nbytes for each in self.ppo.network.parameters())
            size = sum(each.nbytes for each in state.values()) + moments
            check_loadable(self.folder / RESUME, size, checkpoints.MAX_TENSOR_BYTES)
        checkpoints.write_tensors(self.folder / RESUME, state)
        self.write_checkpoint(self.folder)
        with unless_held_open():
            progress.write_table(self.ppo.log, self.folder / PROGRESS)
