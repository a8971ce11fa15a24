"""Settings that will not do what the user may think."""

from collections.abc import Mapping
from typing import Any

from training._cli.messages import as_flag, warn
from training.agents import names
from training.agents.checkpoints import read_config
from training.learner.settings import Settings


def warn_of_surprises(settings: Settings, given: Mapping[str, Any]) -> None:
    imitates = settings.imitation and (settings.init is None or settings.etiquette)
    needs = {
        "--etiquette": (settings.etiquette, "etiquette_share slip attention"),
        "--learn-race": (settings.learn_race, "race_entropy"),
        "a --stall-cost": (settings.stall_cost, "stall_share"),
        "--reward shaped": (settings.reward == "shaped", "win_chance"),
        "--held-out": (settings.held_out, "held_out_matches"),
        "--imitation above 0, and no --init": (imitates, "teacher imitation imitation_share"),
    }
    for need, (is_met, idle) in needs.items():
        for name in () if is_met else idle.split():
            if given.get(name):
                warn(f"{as_flag(name)} is ignored: it needs {need}.")
    met = {names.split(each)[0] for each in settings.opponents}
    start = settings.init and names.checkpoint_folder(settings.init)
    if start and not settings.learn_race and read_config(start)["training"].get("learn_race"):
        warn(f"{settings.init} picks its spoons, but this run will not. Add --learn-race.")
    if imitates and not settings.task and "teacher" not in given and settings.teacher not in met:
        warn(
            f"The run begins by imitating {settings.teacher}, which is therefore not held out. "
            "Add --imitation 0, or name another --teacher."
        )
    for name in settings.held_out:
        if names.split(name)[0] in met | ({settings.teacher} if imitates else set()):
            warn(f"{name} is not held out: the run also trains with it.")
