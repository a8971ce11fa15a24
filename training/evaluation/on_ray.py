"""Playing shards of matches on Ray."""

import logging
import os
import pickle
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from spoons_env.bots import PolicyError
from training._cli.progress import Progress, unseen
from training.evaluation import matches

LOCAL = "local"
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # or Ray swaps in an outward address
_TRIES = 10


@contextmanager
def private_environment() -> Iterator[dict[str, str]]:
    """Variables under which a Ray head stays on this machine and contacts no other.

    Even with usage statistics off, the head asks the clouds' metadata servers where it runs,
    unless it finds a cluster's configuration in its home folder. So it gets a home with one.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
        no_dns = {"RES_OPTIONS": "attempts:0"}  # it would also look its own name up
        homes = {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
        yield homes | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": token} | no_dns


def _check_reachable(address: str) -> str:
    """Ray itself would retry for minutes. Returns the host."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, ValueError, OverflowError):
        raise ValueError(
            f"No Ray cluster answers at {address!r}. Give the HOST:PORT that `ray start --head` "
            f"printed, or '{LOCAL}' to start one on this machine."
        ) from None
    return host


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A program that is connected to Ray already keeps its connection."""
    host = address if address in (LOCAL, "auto") else _check_reachable(address)
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    with private_environment() as private:
        variables = private | _LOOPBACK if host == LOCAL else {}
        options: dict[str, Any] = {}
        if host == LOCAL:
            options = {"_node_ip_address": "127.0.0.1", "include_dashboard": False}
        elif host.startswith("127.") and host != "127.0.0.1":
            options = {"_node_ip_address": host}
        with mock.patch.dict(os.environ, variables):
            import ray
            from ray._private import ray_constants

            # Ray read that variable when it was imported, which may have been earlier.
            outward = ray_constants.ENABLE_RAY_CLUSTER and not variables
            try:
                with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", outward):
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
            except (ray.exceptions.RayError, RuntimeError) as error:
                raise ValueError(f"Could not connect to Ray at {address!r}: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _play_shard(pickled_players: bytes, shard: matches.Sets) -> matches.Outcome | str:
    """A policy's fault comes back as its message, which Ray would bury in a traceback."""

    shard = replace(shard, players=pickle.loads(pickled_players))
    try:
        with matches.one_torch_thread():
            return matches.play_shard(shard)
    except PolicyError as error:
        return str(error)


def _pickled(sets: matches.Sets) -> bytes:
    """With their weights, and the source of a user's own module, so workers need no files."""
    from ray import cloudpickle

    players = matches.members(sets.players)
    classes = [type(getattr(policy, "network", policy)) for policy in players] + [
        *map(type, players)
    ]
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
