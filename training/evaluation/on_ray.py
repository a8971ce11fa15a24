"""Playing shards of matches on Ray."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import ray
from ray import cloudpickle

from spoons_env.bots import Policy, PolicyError
from training._common.machine import torch_threads
from training.agents.fit import members

_TRIES = 10


def _play_shard(play_shard: Callable[[Any], Any], pickled_players: bytes, shard: Any) -> Any:
    """A policy's fault comes back as its message, which Ray would bury in a traceback."""
    shard = replace(shard, players=pickle.loads(pickled_players))
    try:
        with torch_threads(1):
            return play_shard(shard)
    except PolicyError as error:
        return str(error)


def _pickled(players: Sequence[Policy]) -> bytes:
    """Pickle the players with their weights and a user's own module, so workers need no files."""
    policies = members(players)
    classes = map(
        type, [*policies, *(each.network for each in policies if hasattr(each, "network"))]
    )
    installed = {"__main__", "builtins", "spoons_env", "training", "torch"}
    names = {kind.__module__ for kind in classes if kind.__module__.split(".")[0] not in installed}
    own = [sys.modules[name] for name in names if name in sys.modules]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(list(players))
    except Exception as error:
        raise ValueError(f"A policy cannot be sent to Ray: {error}. Play it locally.") from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def play(sets: Any, play_shard: Callable[[Any], Any]) -> Iterator[Any]:
    """A shard is a pure function of its seeds, so a lost one is just played again."""
    task = ray.remote(num_cpus=1, max_retries=_TRIES)(_play_shard)
    players = ray.put(_pickled(sets.players))
    for pending in [
        task.remote(play_shard, players, replace(s, players=())) for s in sets.shards()
    ]:
        try:
            table = ray.get(pending)
        except ray.exceptions.RayError as error:
            raise ValueError(
                f"Ray could not play the matches: {str(error).strip().splitlines()[-1]} "
                "Every node needs this package, at the same version, with its 'ray' extra."
            ) from None
        if isinstance(table, str):
            raise PolicyError(table)
        yield table
