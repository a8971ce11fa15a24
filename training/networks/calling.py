"""Calling a user's network, and naming the cause when it fails or returns something unusable."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spoons_env.actions import NUM_ACTIONS
from training.networks.base import Network
from training.networks.inputs import Inputs


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor
    state: Tensor | None = None


def fault(network: Network, what: str) -> ValueError:
    return ValueError(f"The network {type(network).__name__} {what}")


def not_finite(network: Network, what: str) -> ValueError:
    return fault(
        network,
        f"gave NaN or infinity in {what}. Look for a division by zero, or a log or root of zero or "
        "less. If it had been learning, it diverged: start again with a lower --learning-rate.",
    )


def _call(network: Network, method: str, *args: Any, stand_in: Any = None) -> Any:
    try:
        own = network if method == "forward" else getattr(network, method)
        return (own if stand_in is None else stand_in)(*args)
    except (Exception, SystemExit) as error:
        raise fault(network, f"raised {error!r} in {method}().") from error


def _shaped(network: Network, what: str, tensor: object, *shape: int) -> Tensor:
    if not (isinstance(tensor, Tensor) and tensor.is_floating_point()):
        kind = getattr(tensor, "dtype", None) if isinstance(tensor, Tensor) else type(tensor)
        raise fault(network, f"returned {what} as {kind}. Return a tensor of floats.")
    if tensor.shape != shape:
        raise fault(network, f"returned {what} of shape {tuple(tensor.shape)}, not {shape}.")
    return tensor.float()


def _finite(network: Network, what: str, tensor: object, *shape: int) -> Tensor:
    checked = _shaped(network, what, tensor, *shape)
    if not math.isfinite(checked.detach().sum()):
        raise not_finite(network, f"its {what}")
    return checked


def device_of(network: Network) -> torch.device:
    return next((weights.device for weights in network.parameters()), torch.device("cpu"))


def prepared(
    network: Network, choices: Any, rows: np.ndarray, notes: tuple[Any, Any] | None = None
) -> dict[str, Any]:
    """The network's inputs as arrays, but for its state, from these rows of a step or choices.

    `notes` are every seat's, and each row's slot among them. By default they are blank.
    """
    arrays = {
        "observation": np.asarray(choices.observation, np.float32).take(rows, axis=0),
        "action_mask": np.asarray(choices.action_mask).take(rows, axis=0) != 0,
    }
    if network.history:
        if choices.history is None or choices.history.shape[1] < network.history:
            raise fault(network, f"reads events. Use a batch with history={network.history}.")
        arrays["history"] = choices.history[rows, -network.history :].astype(np.int64)
        arrays["history_total"] = choices.history_total[rows]
        arrays["seats"] = choices.seats[rows].astype(np.int64)
    lent = {}
    if network.notes_size:
        lent["notes"], lent["slot"] = notes or (
            np.zeros((len(rows), network.notes_size), np.float32),
            np.arange(len(rows)),
        )
    more = _call(network, "prepare", Inputs(arrays | lent))
    if not isinstance(more, Mapping) or more.keys() & {"action_mask", "state"}:
        raise fault(network, "must return a dict from prepare(), with no action_mask or state.")
    for name, value in more.items():
        if isinstance(value, tuple):
            values, counts = arrays[name] = tuple(map(np.asarray, value))
            fits = counts.shape == rows.shape and values.shape[:1] == (counts.sum(),)
        else:
            arrays[name] = np.asarray(value)
            fits = arrays[name].shape[:1] == rows.shape
        if not fits:
            raise fault(
                network, f"prepared {name!r} in a shape that does not fit {len(rows)} rows."
            )
    return arrays


def frozen(network: Network) -> Any:
    return _call(network, "frozen")


def outputs(
    network: Network, choices: Inputs, sizes: list[int] | None = None, frozen: Any = None
) -> Outputs:
    """With `sizes`, of sequences. Logits are not checked for NaN: only the legal ones count."""
    method, args = ("forward", ()) if sizes is None else ("unroll", (sizes,))
    given, count = _call(network, method, choices, *args, stand_in=frozen), len(choices.action_mask)
    wanted = ["logits", "values"] + ["the next state"] * bool(network.state_size)
    if not isinstance(given, tuple | list) or len(given) != len(wanted):
        raise fault(
            network,
            f"must return ({', '.join(wanted)}) from {method}(), as its state_size is "
            f"{network.state_size}.",
        )
    logits, values, *state = given
    return Outputs(
        _shaped(network, "logits", logits, count, NUM_ACTIONS),
        _finite(network, "values", values, count),
        *(_finite(network, "state", each, count, network.state_size) for each in state),
    )


def privileged_values(network: Network, choices: Inputs, hands: Tensor) -> Tensor | None:
    values = _call(network, "privileged_values", choices, hands)
    return None if values is None else _finite(network, "privileged values", values, len(hands))


def side_losses(network: Network, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
    losses = _call(network, "side_losses", choices, targets)
    if not isinstance(losses, Mapping) or not all(str(name).isidentifier() for name in losses):
        raise fault(network, 'must return a dict such as {"belief": loss} from side_losses().')
    return {name: _finite(network, f"side loss {name!r}", loss) for name, loss in losses.items()}


def check_gradients(network: Network, tensors: Mapping[str, Tensor]) -> None:
    """Each must depend on some weight. One that does not would train in silence, to no effect."""
    weights = [each for each in network.parameters() if each.requires_grad]
    for what, tensor in tensors.items():
        gradients: tuple[Any, ...] = ()
        if tensor.requires_grad and weights:
            # Uneven, because an even push cancels out in logits that are already normalised.
            push = torch.linspace(1, 2, tensor.numel(), device=tensor.device).view_as(tensor)
            gradients = torch.autograd.grad(tensor, weights, push, True, allow_unused=True)
        if not any(gradient is not None and gradient.any() for gradient in gradients):
            raise fault(
                network,
                f"gives no gradient from its {what} to any weight. Look for detach(), no_grad(), "
                "frozen weights, or layers kept in a plain list and not in a torch.nn.ModuleList.",
            )
