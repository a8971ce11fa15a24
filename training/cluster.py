"""Connecting to Ray."""

import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from training._common.machine import cores

__all__ = ["connected", "private_environment"]

LOCAL = "local"
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # or Ray swaps in an outward address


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
            options["num_cpus"] = cores()
            # Only the head needs another home. Workers inherit it, and would misread ~ in a path.
            homes = {
                name: os.environ[name] for name in ("HOME", "USERPROFILE") if name in os.environ
            }
            options["runtime_env"] = {"env_vars": homes}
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
