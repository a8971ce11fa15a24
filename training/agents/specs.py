"""A network's class and options: all that it takes to build it again."""

import functools
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from training._cli.checks import checked
from training._cli.messages import nearest, quoted
from training._cli.options import keywords, read_options
from training.agents import importing
from training.networks import Network

BUILT_IN = {
    "moves": "training.networks.moves:Moves",
    "mlp": "training.networks.mlp:MLP",
    "gru": "training.networks.gru:GRU",
}
MAX_HISTORY, MAX_STATE = 4096, 65_536


def _storable(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class NetworkSpec:
    name: str
    """A built-in network's, or module:Class."""
    kind: type[Network]
    options: Mapping[str, Any]

    @classmethod
    def named(cls, name: str, named_in: Path | None = None) -> "NetworkSpec":
        if name not in BUILT_IN and ":" not in name:
            raise ValueError(
                f"{quoted(name)} is not a network.{nearest(name, BUILT_IN)} Name one of "
                f"{', '.join(BUILT_IN)}, or module:Class for a subclass of training.Network."
            )
        kind = importing.find(BUILT_IN.get(name, name), named_in)
        if not (isinstance(kind, type) and issubclass(kind, Network)):
            raise ValueError(f"{quoted(name)} is not a subclass of training.Network.")
        return cls(next((k for k, path in BUILT_IN.items() if path == name), name), kind, {})

    @classmethod
    def of(cls, network: object) -> "NetworkSpec":
        """From a name with any options after an @, a class, or a `functools.partial` of one."""
        if isinstance(network, functools.partial) and not network.args:
            return cls.of(network.func).with_options(network.keywords)
        if isinstance(network, type):
            return cls.named(importing.name_of(network))
        if not isinstance(network, str):
            raise ValueError(
                f"network must be a name or a class, not {quoted(network)}. To give it options, "
                "pass functools.partial(Class, key=value)."
            )
        name, _, listed = network.partition("@")
        plain = cls.named(name.strip())
        return plain.with_options(read_options(plain.kind, listed))

    def with_options(self, options: Mapping[str, Any]) -> "NetworkSpec":
        options = keywords(self.name, self.kind, options)
        for key, value in options.items():
            if not _storable(value):
                raise ValueError(
                    f"The option {key} of {self.name} must be stored as JSON, so it cannot be "
                    f"{quoted(value)}. Give a number, text, a truth value or a list."
                )
        return NetworkSpec(
            self.name, self.kind, {**self.options, **json.loads(json.dumps(options))}
        )

    def completed(self) -> "NetworkSpec":
        """With the plain defaults written out, so that editing one spoils no checkpoint."""
        parameters = inspect.signature(self.kind).parameters.items()
        defaults = {k: p.default for k, p in parameters if isinstance(p.default, int | float | str)}
        plain = {k: v for k, v in defaults.items() if type(v) in (int, float, bool, str)}
        options = {k: v for k, v in plain.items() if _storable(v)} | dict(self.options)
        return NetworkSpec(self.name, self.kind, options)

    def build(self) -> Network:
        try:
            network = self.kind(**self.options)
        except (Exception, SystemExit) as error:
            raise ValueError(f"Could not build the network {self.name}: {error!r}.") from error
        limits = {"history": MAX_HISTORY, "state_size": MAX_STATE, "notes_size": MAX_STATE}
        for name, most in limits.items():
            number = checked(f"The {name} of {self.name}", getattr(network, name), int, (0, most))
            setattr(network, name, number)
        return network

    def with_weights(self, weights: Mapping[str, torch.Tensor]) -> Network | None:
        """None if they do not fit. Torch's random state is left alone."""
        with torch.random.fork_rng(devices=[]):
            network = self.build()
        try:
            network.load_state_dict(weights)
        except RuntimeError:
            return None
        return network.eval()
