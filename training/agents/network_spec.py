"""A network's class and options: all that it takes to build it again."""

import functools
import hashlib
import inspect
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from spoons_env.bots import SHIPPED, CompiledNetwork
from spoons_env.messages import brief, suggestion
from training._common.checks import checked
from training._common.messages import described
from training._common.options import keywords, pairs, typed_options
from training.agents import importing, migrations
from training.agents.config import read_config
from training.agents.origin import Origin, watching_loads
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


def _hash_of_code(network: type[Network]) -> str:
    """Of its methods and constants, and of those of its module that they name."""
    own = [kind for kind in network.__mro__ if issubclass(kind, Network)]
    own = [kind for kind in own if not kind.__module__.startswith("training.networks.")]
    values = [v for kind in own for k, v in vars(kind).items() if k == "__init__" or k[:2] != "__"]
    modules, seen = {kind.__module__ for kind in own}, set()
    described: list[object] = []
    for value in values:  # which grows
        if isinstance(value, int | float | str):
            described.append(value)
        elif inspect.isfunction(value) and value.__module__ in modules and value not in seen:
            seen.add(value)
            described.append(_instructions(value.__code__))
            values += [value.__globals__.get(name) for name in value.__code__.co_names]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16] if described else ""


def _shipped_inside(network: Network) -> Iterator[Origin]:
    """Those that it took from `bots.make`, which notes no load."""
    for held in (each for module in network.modules() for each in vars(module).values()):
        if type(held) is CompiledNetwork and held.name in SHIPPED:
            config = read_config(SHIPPED[held.name])
            yield config.origin(held.name, config.learned_from.values())


@dataclass(frozen=True)
class NetworkSpec:
    name: str
    """A built-in network's, or module:Class."""
    kind: type[Network]
    options: Mapping[str, Any]
    code: str = field(default="", compare=False)
    """A hash of what the user wrote. Comments and line numbers do not count."""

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
        return cls(short_names.get(name, name), kind, {}, _hash_of_code(kind))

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
        network._built_from = (*loaded, *_shipped_inside(network))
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
