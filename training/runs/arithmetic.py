"""Which shortcuts a network can take, and still learn as it would in a plain loop.

`SPLIT` gives each thread a share of the minibatch, and `ROUNDED` multiplies in bfloat16.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from training._common.machine import has_bfloat16
from training.agents.network_spec import BUILT_IN
from training.learner.loop import PPO
from training.networks import Network
from training.runs.settings import Settings

SPLIT, ROUNDED = "split", "rounded"
_LEAST_MINIBATCH, _LEAST_SHARE = 2048, 512  # decisions. With fewer, Python takes the time.
# A loss of its own may not be a mean over the rows, and `after_update` may change the network.
_HOOKS = ("policy_loss", "side_losses", "privileged_values", "after_update")
_NOT_BY_ROW = nn.modules.dropout._DropoutNd, nn.modules.batchnorm._NormBase, nn.RReLU
_MOST_ERROR = {SPLIT: 1e-3, ROUNDED: 0.1}  # of the gradient's length


def may_gain(settings: Settings, device: torch.device) -> bool:
    is_large = min(settings.minibatch, settings.rollout) >= _LEAST_MINIBATCH
    return is_large and device.type == "cpu" and not (settings.plain or settings.compile)


def _is_plain(network: Network) -> bool:
    """Whether nothing in it says that its rows are treated together, or at random."""
    if any(getattr(type(network), name) is not getattr(Network, name) for name in _HOOKS):
        return False
    hooks = [
        each._backward_hooks or each._post_accumulate_grad_hooks for each in network.parameters()
    ]
    return not any(hooks) and not any(isinstance(each, _NOT_BY_ROW) for each in network.modules())


def _traces(network: Network) -> list[Any]:
    """It changes if a pass draws random numbers, or keeps anything on the network."""
    kept = [(name, id(value)) for each in network.modules() for name, value in vars(each).items()]
    sizes = [
        len(value)
        for each in network.modules()
        for value in vars(each).values()
        if isinstance(value, list | dict)
    ]
    tensors = [each.double().sum().item() for each in network.state_dict().values()]
    return [kept, sizes, str(tensors), torch.get_rng_state().tolist()]


def _gradient(ppo: PPO, cut: Any, now: Mapping[str, float], shares: int, bf16: bool) -> Tensor:
    ppo.settings = replace(ppo.settings, bf16=bf16)
    ppo.find_gradient(cut, now, shares)
    found = [each.grad for each in ppo.network.parameters() if each.grad is not None]
    return torch.cat([each.to_dense().flatten() for each in found])


def shortcuts_for(settings: Settings, copy: PPO) -> tuple[str, ...]:
    """Try each on `copy`, a small learner that has had a few updates, and is of no use after."""
    network, now = copy.network, copy.schedules()
    # oneDNN compiles a bfloat16 kernel for each new shape, and every cut of sequences is new.
    wanted = (SPLIT, ROUNDED) if has_bfloat16() and not network.state_size else (SPLIT,)
    if settings.network.name in BUILT_IN:
        return wanted
    if not _is_plain(network):
        return ()
    copy.collect(now)
    network.train()
    if any(isinstance(each, tuple) for each in vars(copy.rollout.choices.filled()).values()):
        wanted = (SPLIT,)  # and so is every count of ragged rows
    cut = next(copy.rollout.cuts(1))
    before = _traces(network)
    plain = _gradient(copy, cut, now, shares=1, bf16=False)
    if _traces(network) != before:
        return ()
    safe = []
    for shortcut in wanted:
        try:
            found = _gradient(copy, cut, now, 2 if shortcut == SPLIT else 1, shortcut == ROUNDED)
            if (found - plain).norm() <= _MOST_ERROR[shortcut] * plain.norm():
                safe.append(shortcut)
        except (ValueError, RuntimeError):  # not all code runs so
            continue
    return tuple(safe) if SPLIT in safe else ()


def with_shortcuts(
    settings: Settings, shortcuts: tuple[str, ...], device: torch.device
) -> Settings:
    """A resumed run may be on another machine, and keeps those that are still of use there."""
    if not may_gain(settings, device):
        return settings
    is_rounded = ROUNDED in shortcuts and has_bfloat16()
    most = min(settings.minibatch, settings.rollout) // _LEAST_SHARE if SPLIT in shortcuts else 1
    return replace(
        settings, bf16=settings.bf16 or is_rounded, muon_in_bf16=is_rounded, most_shares=most
    )
