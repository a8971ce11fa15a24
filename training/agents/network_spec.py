"""A network's class and options: all that it takes to build it again."""

import functools
import inspect
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from spoons_env import features
from spoons_env.messages import brief, suggestion
from training._common.checks import checked
from training._common.messages import described
from training._common.options import keywords, pairs, typed_options
from training.agents import importing, migrations
from training.networks import Network, calling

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
    ignores_round_limit: bool = False
    """Whether its weights come from a run whose hand-made features left out `max_rounds`."""

    @classmethod
    def named(cls, name: str, named_in: Path | None = None) -> "NetworkSpec":
        if name not in BUILT_IN and ":" not in name:
            raise ValueError(
                f"{brief(name)} is not a network.{suggestion(name, BUILT_IN)} Name one of "
                f"{', '.join(BUILT_IN)}, or module:Class for a subclass of training.Network."
            )
        kind = importing.find(BUILT_IN.get(name, name), named_in)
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
            return cls.named(importing.path_of(network))
        if not isinstance(network, str):
            raise ValueError(
                f"network must be a name or a class, not {brief(network)}. To give it options, "
                "pass functools.partial(Class, key=value)."
            )
        name, _, listed = network.partition("@")
        plain = cls.named(name.strip())
        return plain.with_options(typed_options(plain.kind, pairs([listed])))

    @property
    def uses_features(self) -> bool:
        """Whether a module that defines its class has imported any of the hand-made features."""
        modules = [sys.modules.get(kind.__module__) for kind in self.kind.__mro__]
        imported = [value for module in modules if module for value in vars(module).values()]
        wanted = features, features.describe, features.recall
        return calling.prepares(self.kind) and any(a is b for a in imported for b in wanted)

    def with_options(self, options: Mapping[str, Any]) -> "NetworkSpec":
        kind, options = self.kind, {**self.options, **options}
        if self.name == "moves":
            options = migrations.without_retired_options(options)
            has_retired = options.keys() & migrations.RETIRED_OPTIONS.keys()
            path = migrations.MOVES_WITH_ALL_OPTIONS if has_retired else BUILT_IN["moves"]
            kind = importing.find(path)
        options = keywords(self.name, kind, options)
        for key, value in options.items():
            if not _storable(value):
                raise ValueError(
                    f"The option {key} of {self.name} must be stored as JSON, so it cannot be "
                    f"{brief(value)}. Give a number, text, a truth value or a list."
                )
        return replace(self, kind=kind, options=json.loads(json.dumps(options)))

    def completed(self) -> "NetworkSpec":
        """Write out the plain defaults, so that editing one later spoils no checkpoint."""
        defaults = {
            name: parameter.default
            for name, parameter in inspect.signature(self.kind).parameters.items()
            if type(parameter.default) in (int, float, bool, str) and _storable(parameter.default)
        }
        if self.name == "moves":
            defaults = migrations.without_retired_options(defaults)
        return replace(self, options=defaults | dict(self.options))

    def build(self) -> Network:
        try:
            network = self.kind(**self.options)
        except (Exception, SystemExit) as error:
            raise ValueError(
                f"Could not build the network {self.name}: {described(error)}."
            ) from error
        limits = {"history": MAX_HISTORY, "state_size": MAX_STATE, "notes_size": MAX_STATE}
        for name, most in limits.items():
            number = checked(f"The {name} of {self.name}", getattr(network, name), int, (0, most))
            setattr(network, name, number)
        network._ignores_round_limit = self.ignores_round_limit
        return network

    def with_weights(self, weights: Mapping[str, torch.Tensor]) -> Network | None:
        """Build it with these weights, or return None if they do not fit. No seed is used up."""
        with torch.random.fork_rng(devices=[]):
            network = self.build()
        try:
            network.load_state_dict(weights)
        except RuntimeError:
            return None
        return network.eval()
