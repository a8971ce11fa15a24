"""A network's class and options: all that it takes to build it again."""

import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from spoons_env.messages import brief, suggestion
from training._common.checks import checked
from training._common.messages import described
from training._common.options import keywords, pairs, typed_options
from training.agents import importing, migrations
from training.agents.origin import watching_loads
from training.networks import Network, earlier
from training.networks.devices import own_random_state

BUILT_IN = {
    "moves": "training.networks.moves:Moves",
    "mlp": "training.networks.mlp:MLP",
    "gru": "training.networks.gru:GRU",
    "reader": "training.networks.reader:Reader",
}
MAX_HISTORY, MAX_STATE = 4096, 65_536


def _storable(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _instructions(value: object) -> object:
    if isinstance(value, frozenset):  # whose order differs from one process to the next
        return sorted(map(repr, value))
    if inspect.iscode(value):
        return value.co_code, value.co_names, [*map(_instructions, value.co_consts)]
    return value


@dataclass(frozen=True)
class NetworkSpec:
    name: str
    """A built-in network's, or module:Class."""
    kind: type[Network]
    options: Mapping[str, Any]

    @classmethod
    def named(cls, name: str, named_in: Path | None = None) -> "NetworkSpec":
        if name.endswith(suffix := migrations.IGNORING_ROUND_LIMIT):
            plain = cls.named(name.removesuffix(suffix), named_in)
            kind: Any = plain.kind
            return cls(plain.name + suffix, earlier.ignoring_round_limit(kind, suffix), {})
        if name not in BUILT_IN and ":" not in name:
            raise ValueError(
                f"{brief(name)} is not a network.{suggestion(name, BUILT_IN)} Name one of "
                f"{', '.join(BUILT_IN)}, or module:Class for a subclass of training.Network."
            )
        return cls._checked(name, importing.find(BUILT_IN.get(name, name), named_in))

    @classmethod
    def _checked(cls, name: str, kind: object) -> "NetworkSpec":
        if not (isinstance(kind, type) and issubclass(kind, Network)):
            raise ValueError(f"{brief(name)} is not a subclass of training.Network.")
        short_names = {path: short for short, path in BUILT_IN.items()}
        return cls(short_names.get(name, name), kind, {})

    @classmethod
    def of(cls, network: object) -> "NetworkSpec":
        """Read a name with any options after an @, a class, or a `functools.partial` of one."""
        if isinstance(network, NetworkSpec):
            return network
        if isinstance(network, functools.partial) and not network.args:
            return cls.of(network.func).with_options(network.keywords)
        if isinstance(network, type):
            return cls._checked(importing.path_of(network), network)
        if not isinstance(network, str):
            raise ValueError(
                f"network must be a name or a class, not {brief(network)}. To give it options, "
                "pass functools.partial(Class, key=value)."
            )
        name, _, listed = network.partition("@")
        plain = cls.named(name.strip())
        return plain.with_options(typed_options(plain.kind, pairs([listed])))

    @property
    def text(self) -> str:
        return (
            f"{self.name}@{','.join(f'{key}={self.options[key]}' for key in sorted(self.options))}"
        )

    @property
    def code(self) -> str:
        """A hash of the methods that the user wrote. Comments and line numbers do not count."""
        own = [kind for kind in self.kind.__mro__ if issubclass(kind, Network)]
        own = [kind for kind in own if not kind.__module__.startswith("training.networks.")]
        methods = [each for kind in own for each in vars(kind).values() if inspect.isfunction(each)]
        steps = [_instructions(each.__code__) for each in methods]
        return hashlib.sha256(repr(steps).encode()).hexdigest()[:16] if steps else ""

    def is_of_class(self, other: "NetworkSpec") -> bool:
        """Whether that is its class, however the two are named."""
        name = self.name.removesuffix(migrations.IGNORING_ROUND_LIMIT)
        return name == other.name or self.kind is other.kind

    def with_options(self, options: Mapping[str, Any]) -> "NetworkSpec":
        options = keywords(self.name, self.kind, {**self.options, **options})
        for key, value in options.items():
            if not _storable(value):
                raise ValueError(
                    f"The option {key} of {self.name} must be stored as JSON, so it cannot be "
                    f"{brief(value)}. Give a number, text, a truth value or a list."
                )
        return replace(self, options=json.loads(json.dumps(options)))

    def completed(self) -> "NetworkSpec":
        """Write out the plain defaults, so that editing one later spoils no checkpoint."""
        defaults = {
            name: parameter.default
            for name, parameter in inspect.signature(self.kind).parameters.items()
            if type(parameter.default) in (int, float, bool, str) and _storable(parameter.default)
        }
        return replace(self, options=defaults | dict(self.options))

    def build(self) -> Network:
        try:
            with watching_loads() as loaded:
                network = self.kind(**self.options)
        except (Exception, SystemExit) as error:
            raise ValueError(
                f"Could not build the network {self.name}: {described(error)}."
            ) from error
        limits = {"history": MAX_HISTORY, "state_size": MAX_STATE, "notes_size": MAX_STATE}
        for name, most in limits.items():
            number = checked(f"The {name} of {self.name}", getattr(network, name), int, (0, most))
            setattr(network, name, number)
        network._built_from = tuple(loaded)
        return network

    def with_weights(self, weights: Mapping[str, torch.Tensor]) -> Network | None:
        """Build it with these weights, or return None if they do not fit. No seed is used up."""
        with own_random_state():
            network = self.build()
        try:
            network.load_state_dict(weights)
        except RuntimeError:
            return None
        return network.eval()
