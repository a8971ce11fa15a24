"""Playing shards of matches on Ray."""

import pickle
import sys
from dataclasses import replace
from typing import Any

from spoons_env.bots import PolicyError
from training._common.machine import torch_threads
from training._common.progress import Progress, unseen
from training.agents.fit import members
from training.evaluation import matches

_TRIES = 10


def _play_shard(pickled_players: bytes, shard: matches.Sets) -> matches.Outcome | str:
    """A policy's fault comes back as its message, which Ray would bury in a traceback."""
    shard = replace(shard, players=pickle.loads(pickled_players))
    try:
        with torch_threads(1):
            return matches.play_shard(shard)
    except PolicyError as error:
        return str(error)


def _pickled(sets: matches.Sets) -> bytes:
    """Pickle the players with their weights and a user's own module, so workers need no files."""
    from ray import cloudpickle

    players = members(sets.players)
    networks = [policy.network for policy in players if hasattr(policy, "network")]
    classes = map(type, [*players, *networks])
    installed = {"__main__", "builtins", "spoons_env", "training", "torch"}
    names = {kind.__module__ for kind in classes if kind.__module__.split(".")[0] not in installed}
    own = [sys.modules[name] for name in names if name in sys.modules]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(list(sets.players))
    except Exception as error:
        raise ValueError(f"A policy cannot be sent to Ray: {error}. Play it locally.") from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _fetched(shard: Any) -> matches.Outcome:
    import ray

    try:
        outcome = ray.get(shard)
    except ray.exceptions.RayError as error:
        raise ValueError(
            f"Ray could not play the matches: {str(error).strip().splitlines()[-1]} "
            "Every node needs this package, at the same version, with its 'ray' extra."
        ) from None
    if isinstance(outcome, str):
        raise PolicyError(outcome)
    return outcome


def play(sets: matches.Sets, progress: Progress = unseen) -> matches.Outcome:
    """A shard is a pure function of its seeds, so a lost one is just played again."""
    import ray

    task = ray.remote(num_cpus=1, max_retries=_TRIES)(_play_shard)
    players = ray.put(_pickled(sets))
    pending = [task.remote(players, replace(shard, players=())) for shard in sets.shards()]
    return matches.joined(map(_fetched, pending), sets, progress)
