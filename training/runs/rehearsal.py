"""A tiny run with a real save and load, so that a faulty network is refused before any writing."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from training.agents import checkpoints
from training.agents.policies import NetworkPolicy
from training.agents.spec import parse_agent
from training.learner.loop import PPO
from training.learner.loss import losses_of
from training.learner.team import Team
from training.networks import Network, calling
from training.networks.devices import own_random_state, seed_torch
from training.networks.distribution import Categorical
from training.runs import saving
from training.runs.cast import Cast
from training.runs.seating import new_learner
from training.runs.settings import Settings

_SMALL: dict[str, Any] = {"num_envs": 16, "rollout": 48, "minibatch": 1000, "epochs": 1}
_PLAIN: dict[str, Any] = {"league": False, "teacher": None, "steps": 1000, "minutes": None}
_IN_MEMORY = Path("the saved copy")


def _play(network: Network, step: Any, rows: int = _SMALL["num_envs"]) -> Tensor:
    """Its logits and values on some positions. Torch's random state is left alone."""
    device, policy = calling.device_of(network), NetworkPolicy(network.eval(), "", 1, True)
    slots = torch.arange(rows, device=step.seat.device)
    with own_random_state(device):
        seed_torch(device, 0)
        policy.make_room(rows)
        with torch.no_grad():
            choices = policy.prepare(calling.visible(network, step, slots), slots, slots < 0)
        _, distribution, values = policy.answer(choices, slots)
    if not values.isfinite().all():
        raise calling.not_finite(network, "its values")
    return torch.cat([distribution.logits, values])


def _unsaved(first: Network, second: Network) -> list[str]:
    """The attributes in which two networks differ, apart from what a checkpoint holds."""
    names = []
    for (path, module), other in zip(first.named_modules(), second.modules(), strict=False):
        for name, value in (vars(module) | module._buffers).items():
            plain = isinstance(value, Tensor | np.ndarray | float | int | list | dict | tuple)
            is_torchs = name == "training" or name in vars(torch.nn.Module())
            if plain and not is_torchs and _text(value) != _text(getattr(other, name, None)):
                names.append(".".join(filter(None, ["self", path, name])))
    return names


def _text(value: Any) -> str:
    if isinstance(value, torch.nn.Module):
        return _text([*value.state_dict().values()])
    return str([*map(_text, value)]) if isinstance(value, list | tuple) else str(value)


def _check_alike(what: str, found: Any, expected: Any, first: Network, second: Network) -> None:
    is_same_shape = found.shape == expected.shape
    if not (is_same_shape and np.allclose(found, expected, 1e-4, 1e-5, equal_nan=True)):
        names = _unsaved(first, second)
        raise calling.fault(
            first,
            f"{what}. {' and '.join(names) or 'Something that it uses'} is not among its own saved "
            "weights. Make each such thing a parameter, a submodule or a buffer "
            "(self.register_buffer) that no other instance shares, and draw random numbers "
            "from torch.",
        )


def _check_gradients(ppo: PPO) -> None:
    """Each check has a forward pass of its own, as a compiled one can be differentiated once."""
    ppo.collect(ppo.schedules())
    network, batch = ppo.network.train(), next(ppo.rollout.minibatches(1))

    every_row = torch.arange(len(batch.targets.actions), device=ppo.team.device)

    def outputs() -> calling.Outputs:
        return calling.outputs(network, batch.choices._take(every_row), batch.sizes)

    legal = Categorical(outputs().logits, batch.choices.action_mask).logits
    calling.check_gradient(network, "logits", legal)
    calling.check_gradient(network, "values", outputs().values)
    for name, loss in losses_of(network, batch, ppo.settings.clip_range, False)[0].items():
        # One that reads the state, or rare decisions, may have nothing to learn from just yet.
        is_own = name.startswith(("side_", "privileged_", "policy_"))
        if is_own and not (loss.requires_grad or network.state_size or not loss.abs() > 0):
            calling.check_gradient(network, f"loss {name.removeprefix('side_')!r}", loss)


def rehearse(settings: Settings, network: Network, device: torch.device) -> PPO:
    """Train, save and load copies of the network, and raise `ValueError` at the first fault.

    Returns one of those small learners.
    """
    expert = parse_agent("expert")
    small = replace(settings, **_SMALL, **_PLAIN, opponents=(expert,))
    spec, cast, team = settings.network, Cast((expert.load(),)), Team(device)

    def loaded(state: saving.State, builds: int, bf16: bool = False) -> PPO:
        seed_torch(device, builds)  # what the constructor draws at random must not matter
        try:
            state = safetensors.torch.load(
                checkpoints.as_bytes(checkpoints.TensorFile(dict(state)))
            )
        except (AttributeError, KeyError, RuntimeError, ValueError) as error:
            raise calling.fault(network, f"cannot be saved as tensors: {error!r}.") from None
        copy = checkpoints.checked_network(spec, saving.part_of(state, "network"), _IN_MEMORY)
        ppo = new_learner(replace(small, bf16=bf16), cast, copy, team)
        if saving.part_of(state, "log"):
            saving.restore(ppo, spec, state, _IN_MEMORY)
        return ppo

    step = new_learner(small, cast, network, team).env.now
    for size in (1, 2, 5):
        _play(network, step, size)

    def plays_alike(
        what: str, first: Network, second: Network, expected: Tensor | None = None
    ) -> None:
        expected = _play(first, step) if expected is None else expected
        _check_alike(what, _play(second, step).cpu(), expected.cpu(), first, second)

    weights = {f"network/{name}": each for name, each in network.state_dict().items()}
    before, learner = _play(network, step), loaded(weights, 1)
    plays_alike("changes as it plays", network, network, before)
    plays_alike("plays differently once it is saved and loaded", network, learner.network)
    _check_gradients(learner)
    if settings.bf16:  # which rounds too coarsely for the comparisons
        loaded(weights, 1, bf16=True).iterate()
    learner.iterate()
    learner.iterate()
    plays_alike("changes when a copy of it is trained", network, network, before)
    resumed = loaded(saving.state_of(learner), 2)
    plays_alike("plays differently once it is saved and loaded", learner.network, resumed.network)
    rows = [each.iterate() for each in (learner, resumed)]
    found, expected = (np.array([row[k] for k in row if k.endswith("loss")]) for row in rows)
    _check_alike(
        "learns differently once it is resumed", found, expected, learner.network, resumed.network
    )
    return learner
