"""A run's folder: its checkpoint, its log, and in `resume.safetensors` all it needs to go on."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from torch import Tensor

from training._common.files import check_unused, unless_held_open
from training._common.messages import warn
from training.agents import checkpoints, migrations
from training.agents.answers import record_answers
from training.agents.checkpoints import TensorFile
from training.agents.config import (
    CONFIG,
    WEIGHTS,
    Config,
    read_config,
    stamp_of,
    steps_of_file,
    write_config,
)
from training.agents.origin import Origin, run_id
from training.agents.policies import set_origin
from training.evaluation.curves import PROGRESS
from training.learner.loop import PPO
from training.networks import Network, calling
from training.runs import progress, saving
from training.runs.cast import Cast
from training.runs.merge import FREE_ON_RESUME
from training.runs.settings import Settings

RESUME = "resume.safetensors"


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


def read_state(folder: Path) -> TensorFile | None:
    """Return None if the run was cut off in its first save."""
    config = read_config(folder)
    if not (any(folder.glob("*.safetensors")) or config.steps):
        return None
    if not (folder / RESUME).exists():
        raise ValueError(f"{folder} has no {RESUME}. Start a new run from it with --init.")
    file = checkpoints.read_file(folder / RESUME)
    state = migrations.upgraded_state(file.tensors)
    if steps_of_file(config, folder / RESUME) is None:
        raise ValueError(
            f"{folder / RESUME} was not written by this run. Restore it from a copy, or start a "
            "new run from those weights with --init."
        )
    if _copies_disagree(folder, config, state):
        raise ValueError(
            f"In {folder}, {RESUME} and {WEIGHTS} have different weights, so one is damaged. "
            f"Restore it from a copy; or to go on from {RESUME}, move the other away."
        )
    return TensorFile(state, file.answers)


def _copies_disagree(folder: Path, config: Config, state: Mapping[str, Tensor]) -> bool:
    try:
        weights = checkpoints.read_tensors(folder / WEIGHTS)
        is_same_save = saving.log_in(state).last("steps") == config.steps
    except ValueError:  # the one is written again, and the other is refused later
        return False
    return is_same_save and migrations.copies_disagree(config.format_version, weights, state)


@dataclass(frozen=True)
class Run:
    """A learner with its folder."""

    folder: Path
    settings: Settings
    cast: Cast
    ppo: PPO
    has_callback: bool

    @cached_property
    def _id(self) -> str:
        settings = self.settings
        if settings.resumed:
            return settings.resumed.run
        own = {k: v for k, v in settings.stored().items() if k not in FREE_ON_RESUME}
        sources = sorted(run for each in self.cast.learned_from.values() for run in each.runs)
        is_unique = settings.minutes or settings.objects  # which no stored setting describes
        length = time.time_ns() if is_unique else settings.steps
        return run_id(settings.network.text, settings.network.code, own, sources, length)

    def config(self) -> Config:
        settings, network = self.settings, self.ppo.network
        sources = {each.name: each for each in network._built_from} | dict(self.cast.learned_from)
        used_features = settings.resumed.features if settings.resumed else False
        return Config(
            network=settings.network.name,
            options=settings.network.options,
            temperature=settings.temperature,
            learn_race=settings.picks_spoons,
            features=used_features or network._uses_features,
            training=settings.stored(),
            steps=self.ppo.steps,
            finished=self.ppo.progress >= 1,
            met_strangers=Origin("", met=self.cast.met).including(sources.values()).met_strangers,
            has_callback=self.has_callback,
            learned_from=sources,
            run=self._id,
            met=self.cast.met,
            shortcuts=self.ppo.shortcuts,
            code=settings.network.code,
        )

    def mark_the_network(self) -> None:
        """A callback gets the network itself, and may score it or save it."""
        config = self.config()
        set_origin(self.ppo.network, config.origin("", config.learned_from.values()))

    def _write_config(self, folder: Path) -> None:
        settings = self.settings
        rules = asdict(settings.largest_table)
        if len(set(settings.players)) > 1:
            rules["num_players"] = settings.players
        write_config(folder, self.config(), rules)

    @cached_property
    def _loaded_copy(self) -> Network:
        """The network as a checkpoint gives it: built anew, on the CPU, and not compiled."""
        return checkpoints.checked_network(
            self.settings.network, self._weights(), self.folder
        ).cpu()

    def _weights(self) -> dict[str, Tensor]:
        """Weights that are not finite could not be loaded, and must not replace sound ones."""
        network = self.ppo.network
        if not all(each.isfinite().all() for each in network.parameters()):
            raise calling.not_finite(network, "its weights")
        return network.state_dict()

    def _checkpoint(self) -> TensorFile:
        settings, weights = self.settings, self._weights()
        self._loaded_copy.load_state_dict(weights)
        answers = record_answers(self._loaded_copy, settings.largest_table, settings.picks_spoons)
        return TensorFile(weights, answers, stamp_of(self.config()))

    def write_checkpoint(self, folder: Path, checkpoint: TensorFile | None = None) -> None:
        checkpoint = checkpoint or self._checkpoint()
        folder.mkdir(parents=True, exist_ok=True)
        checkpoints.write_file(folder / WEIGHTS, checkpoint)
        self._write_config(folder)

    def save(self) -> None:
        """Replace each file atomically. Any mix of old and new files can be resumed.

        Every process of a team must call it.
        """
        state = saving.state_of(self.ppo)
        if self.ppo.team.rank != 0:
            return
        checkpoint = self._checkpoint()
        if not (self.folder / CONFIG).exists():  # with it alone, --resume can start again
            self._write_config(self.folder)
        if not saving.fits_in_a_file(state):
            warn("The games in progress are too large to save, so --resume would deal new ones.")
            state = saving.without_games(state)
        checkpoints.write_file(self.folder / RESUME, checkpoint._replace(tensors=state))
        self.write_checkpoint(self.folder, checkpoint)
        with unless_held_open():
            progress.write_table(self.ppo.log, self.folder / PROGRESS)
