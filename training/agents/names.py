"""Finding the agent that a user names."""

import importlib
import os
import re
import sys
from pathlib import Path
from typing import Any

from spoons_env import bots
from spoons_env._checks import brief, one_of, suggestion
from spoons_env.batch.askers import asker_for
from spoons_env.bots import Policy

SHIPPED = ("baseline", "champion")
_BOT_OPTIONS = ("slip", "attention", "playouts")


def checkpoint_folder(spec: str) -> Path | None:
    """The folder of a shipped checkpoint or of a user's, if that is what `spec` names."""
    if spec in SHIPPED:
        in_wheel = Path(__file__).parent / "shipped"
        return (in_wheel if in_wheel.is_dir() else Path(__file__).parents[1] / "checkpoints") / spec
    if spec and spec not in bots.NAMES and os.path.isdir(folder := os.path.expanduser(spec)):
        return Path(folder)
    return None


def _bot(spec: str, defaults: dict[str, Any]) -> Policy:
    name, _, listed = spec.partition("@")
    options = dict(defaults)
    for option in filter(None, listed.split(",")):
        key, _, text = option.partition("=")
        key = one_of("A bot's option", key.strip(), _BOT_OPTIONS)
        try:
            options[key] = int(text) if key == "playouts" else float(text)
        except ValueError:
            raise ValueError(f"In {brief(spec)}, give {key} a number, as in {key}=1.") from None
    bot = bots.make(name, **options)
    bot.name = spec
    return bot


def _users_class(spec: str) -> Policy:
    module, _, name = spec.partition(":")
    if os.getcwd() not in sys.path and "" not in sys.path:
        sys.path.append(os.getcwd())
    try:
        policy = getattr(importlib.import_module(module), name)()
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError | AttributeError)
        raise ValueError(
            f"Could not load {brief(spec)}: {error!r}. Write module:Class, for a module in this "
            "folder (without .py) and a class that takes no arguments."
        ) from (None if missing else error)
    asker_for(policy)
    return policy


def load(spec: str | os.PathLike[str]) -> Policy:
    """The policy for a bot's name, a shipped checkpoint's name, a checkpoint's folder,
    `module:Class`, or `sb3:model.zip`, which unpickles and so is only for files that you trust.

    A bot's options follow an @, as in `search@playouts=8192` or `expert@slip=0.1,attention=0.5`.
    """
    return load_with(spec, {})


def load_with(spec: str | os.PathLike[str], bot_defaults: dict[str, Any]) -> Policy:
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(f"An agent is named by text or a path, not {brief(spec)}.")
    text = os.fspath(spec)
    if folder := checkpoint_folder(text if isinstance(spec, str) else os.path.abspath(text)):
        from training.checkpoints import load_network
        from training.policies import NetworkPolicy

        return NetworkPolicy(load_network(folder), text)
    if text.partition("@")[0] in bots.NAMES:
        return _bot(text, bot_defaults)
    if text.startswith("sb3:"):
        from training.policies import ZipPolicy

        return ZipPolicy(Path(text.removeprefix("sb3:")).expanduser(), text)
    if re.fullmatch(r"\w[\w.]*:\w+", text):
        return _users_class(text)
    if os.path.isfile(os.path.expanduser(text)):
        raise ValueError(f"{brief(text)} is a file. Name a checkpoint's folder, or sb3:model.zip.")
    if os.sep in text:
        raise ValueError(f"There is no folder {brief(text)}. Check the checkpoint's path.")
    known = (*bots.NAMES, *SHIPPED)
    raise ValueError(
        f"{brief(text)} is not an agent.{suggestion(text, known)} Name one of {', '.join(known)}, "
        "a checkpoint's folder, module:Class or sb3:model.zip."
    )
