"""A scheduler runs the same command again, and `--out` then holds the run that it had begun."""

import json
from pathlib import Path

from training._common.files import check_unused
from training._common.messages import as_flag, for_the_shell
from training.agents import checkpoints
from training.agents.config import read_config
from training.runs.merge import FREE_ON_RESUME
from training.runs.settings import Settings


def check_same_run(asked: Settings) -> None:
    """Refuse by name whatever differs. Only the machine's settings may."""
    folder = Path(asked.out or "")
    config = read_config(folder)
    if not config.training:  # `save` wrote it
        check_unused(folder)
    network = checkpoints.network_spec_of(config, folder)
    now = json.loads(json.dumps(asked.stored())) | {"network": asked.network.text}
    then = {**config.training, "network": network.text}
    for name in then:
        is_free = name in FREE_ON_RESUME - {"steps", "minutes"}
        if not is_free and now.get(name, then[name]) != then[name]:
            difference = f"{as_flag(name)} {then[name]}, and not {now[name]}"
            raise _another_run(folder, difference)
    if config.code and config.code != asked.network.code:
        raise _another_run(folder, f"other code in {network.name}")
    if asked.objects:
        raise _another_run(folder, f"an object in {asked.objects[0]}, which may be another now")
    met = config.met.union(*(each.shows for each in config.learned_from.values()))
    teacher = asked.teacher if asked.imitates else None
    for spec in filter(None, [asked.init, teacher, *asked.opponents]):
        if spec.checkpoint and spec.checkpoint.config().run not in met:
            raise _another_run(folder, f"learned from other weights in {spec.name}")


def _another_run(folder: Path, difference: str) -> ValueError:
    return ValueError(
        f"{folder} exists already, and is left as it is. Its run has {difference}. Choose another "
        f"--out, or go on with that run by {for_the_shell(f'--resume={folder}')}."
    )
