"""A `Network` from a user's own loop, as a policy and as a checkpoint."""

import inspect
import os
import weakref
from pathlib import Path
from typing import Any

from spoons_env import Rules
from spoons_env.messages import brief
from training._common.checks import checked
from training._common.files import is_unused
from training.agents import checkpoints, importing
from training.agents.answers import answers_as_recorded, record_answers
from training.agents.config import TEMPERATURES, WEIGHTS, Config, stamp_of, write_config
from training.agents.network_spec import NetworkSpec
from training.agents.origin import MAX_STEPS, run_id
from training.agents.policies import NetworkPolicy, fingerprint, origin_of_network
from training.networks import Network, calling

_saved_in: weakref.WeakKeyDictionary[Network, set[Path]] = weakref.WeakKeyDictionary()


def live_policy(network: Network) -> NetworkPolicy:
    """It plays by the network's own logits, as the checkpoint that `save` writes does."""
    policy = NetworkPolicy(network, type(network).__name__, temperature=1, learn_race=True)
    policy.thread_safe = False  # each call puts the network into `eval()` mode, and back
    return policy


def _spec_of(network: Network) -> NetworkSpec:
    """Its class, with the arguments that it was made with."""
    spec = NetworkSpec.of(type(network))
    args, keywords = network._arguments
    names = [
        name
        for name, parameter in inspect.signature(spec.kind).parameters.items()
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD
    ]
    if len(args) > len(names):
        raise calling.fault(network, "is built again from keywords. Give its arguments as such.")
    options: dict[str, Any] = dict(zip(names, args, strict=False)) | keywords
    return spec.with_options(options).completed()


def save(
    network: Network,
    folder: str | os.PathLike[str],
    *,
    steps: int | None = None,
    temperature: float = 1.0,
    learn_race: bool = True,
) -> Path:
    """Write a network that you trained yourself as a checkpoint, which every command takes.

    Args:
        network: It is left as it is. The arguments of its constructor must be JSON's values.
        folder: A new or empty one, or one that this very network has been saved in.
        steps: All the decisions behind it, a teacher's included. Without them its scores are not
            official, unless its weights are still those of a checkpoint.
        temperature: Divides its logits outside the race.
        learn_race: If False, it picks spoons at random.

    Returns:
        The folder.

    Raises:
        ValueError: The folder is in use, or a copy that was loaded from it would play otherwise.
    """
    importing.refuse_while_importing("saves a network", "save")
    if not isinstance(network, Network):
        raise ValueError(f"Give an instance of a training.Network, not {brief(network)}.")
    path, spec = checked("folder", folder, Path), _spec_of(network)
    temperature = checked("temperature", temperature, float, TEMPERATURES)
    learn_race = checked("learn_race", learn_race, bool)
    steps = checked("steps", steps, int | None, (0, MAX_STEPS))
    own_folders = _saved_in.setdefault(network, set())
    if not (is_unused(path) or path.resolve() in own_folders):
        raise ValueError(f"{path} exists already, and is left as it is. Name a new folder.")

    weights = network.state_dict()
    if not all(each.isfinite().all() for each in network.parameters()):
        raise calling.not_finite(network, "its weights")
    answers = record_answers(network, Rules(), picks_spoons=True)
    copy = spec.with_weights(weights)
    if copy is None or not answers_as_recorded(copy.to(calling.device_of(network)), answers):
        raise calling.fault(
            network,
            "would play differently once it is saved and loaded. Build all of its layers in its "
            "constructor, and keep all that it uses in parameters, submodules or buffers.",
        )
    answers = record_answers(copy.cpu(), Rules(), learn_race)
    origin = origin_of_network(network, "its weights").including(copy._built_from)
    config = Config(
        network=spec.name,
        options=spec.options,
        temperature=temperature,
        learn_race=learn_race,
        features=network._uses_features,
        training={},
        steps=steps,
        finished=origin.finished is not False,
        met_strangers=origin.met_strangers,
        has_callback=False,
        learned_from={origin.name: origin},
        run=run_id(spec.text, fingerprint(network), steps),
    )
    path.mkdir(parents=True, exist_ok=True)
    checkpoints.write_file(
        path / WEIGHTS, checkpoints.TensorFile(weights, answers, stamp_of(config))
    )
    write_config(path, config, all_rules={})
    own_folders.add(path.resolve())
    return path
