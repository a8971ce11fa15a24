"""Calling a user's network, and naming the cause when it fails or returns something unusable."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spoons_env import NUM_ACTIONS, features
from training._common.machine import is_out_of_memory
from training._common.messages import described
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
    used_before = features.times_used()
    try:
        own = network if method == "forward" else getattr(network, method)
        return (own if stand_in is None else stand_in)(*args)
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):  # which is no fault of the network's code
            raise
        raise fault(network, f"raised {described(error)} in {method}().") from error
    finally:
        if features.times_used() > used_before and not network._uses_features:
            network._uses_features = True


def _shaped(network: Network, what: str, tensor: object, *shape: int) -> Tensor:
    if not (isinstance(tensor, Tensor) and tensor.is_floating_point()):
        kind = getattr(tensor, "dtype", None) if isinstance(tensor, Tensor) else type(tensor)
        raise fault(network, f"returned {what} as {kind}. Return a tensor of floats.")
    if tensor.shape != shape:
        raise fault(network, f"returned {what} of shape {tuple(tensor.shape)}, not {shape}.")
    return tensor.float()


def _values(network: Network, what: str, tensor: object, count: int) -> Tensor:
    is_column = isinstance(tensor, Tensor) and tensor.shape == (count, 1)
    return _shaped(network, what, tensor[:, 0] if is_column else tensor, count)  # type: ignore[index]


def device_of(network: Network) -> torch.device:
    return next((weights.device for weights in network.parameters()), torch.device("cpu"))


@contextmanager
def in_eval_mode(network: Network) -> Iterator[None]:
    """A user's live network may be in the middle of training, and is left as it was."""
    in_training = []
    if network.training:
        in_training = [module for module in network.modules() if module.training]
        network.eval()
    try:
        yield
    finally:
        for module in in_training:
            module.training = True


def prepares(kind: type[Network]) -> bool:
    """Whether the inputs of such a network must be worked out on the CPU."""
    return kind.prepare is not Network.prepare


def visible(network: Network, step: Any, rows: Tensor | slice = slice(None)) -> Inputs:
    """What the network may see of these rows of a `Step` or of `Choices`."""

    def taken(name: str) -> Tensor:
        tensor = torch.as_tensor(getattr(step, name))
        if isinstance(rows, slice):
            return tensor[rows]
        return tensor.index_select(0, rows.to(tensor.device))

    seen = {"observation": taken("observation").float(), "action_mask": taken("action_mask").bool()}
    if network.history:
        if step.history is None or step.history.shape[1] < network.history:
            raise fault(network, f"reads events. Use a batch with history={network.history}.")
        seen["history"] = taken("history")[:, -network.history :].long()
        seen |= {"history_total": taken("history_total"), "seats": taken("seats").long()}
    return Inputs(seen)


def prepared(network: Network, seen: Inputs, **lent: Tensor) -> Inputs:
    """Add what `prepare` returns. Only `prepare` sees `lent`, the notes and the slots."""
    if not prepares(type(network)) and "prepare" not in vars(network):
        return seen
    own = seen._with(action_mask=seen.action_mask.clone(), **lent)  # it may edit its mask
    more, count = _call(network, "prepare", own), len(seen.action_mask)
    if not isinstance(more, Mapping) or more.keys() & {"action_mask", "state"}:
        raise fault(network, "must return a dict from prepare(), with no action_mask or state.")
    added = vars(Inputs(more))
    for name, value in added.items():
        if isinstance(value, tuple):
            fits = value[1].shape == (count,) and value[0].shape[:1] == (value[1].sum(),)
        else:
            fits = value.shape[:1] == (count,)
        if not fits:
            raise fault(network, f"prepared {name!r} in a shape that does not fit {count} rows.")
    return seen._with(**added)


def frozen(network: Network) -> Any:
    return _call(network, "frozen")


def outputs(
    network: Network, choices: Inputs, sizes: list[int] | None = None, frozen: Any = None
) -> Outputs:
    """Call `forward`; or `unroll` if `sizes` are given; or else the `frozen` form."""
    if (count := len(choices.action_mask)) == 1:  # which `squeeze()` would give another shape
        doubled, names = Inputs._joined([choices, choices]), list(vars(choices))
        twice = outputs(network, doubled, None, frozen)
        for name in names:  # with any edits that it made in place
            if isinstance(getattr(choices, name), Tensor):
                setattr(choices, name, getattr(doubled, name)[:1])
        return Outputs(*(each[:1] for each in twice if each is not None))
    method, args = ("forward", ()) if sizes is None else ("unroll", (sizes,))
    given = _call(network, method, choices, *args, stand_in=frozen)
    wanted = ["logits", "values"]
    if network.state_size:
        wanted.append("the next state")
    if not isinstance(given, tuple | list) or len(given) != len(wanted):
        raise fault(
            network,
            f"must return ({', '.join(wanted)}) from {method}(), as its state_size is "
            f"{network.state_size}.",
        )
    logits, values, *state = given
    return Outputs(
        _shaped(network, "logits", logits, count, NUM_ACTIONS),
        _values(network, "values", values, count),
        *(_shaped(network, "state", each, count, network.state_size) for each in state),
    )


def privileged_values(network: Network, choices: Inputs, hands: Tensor) -> Tensor | None:
    if len(hands) == 1:
        twice = privileged_values(network, Inputs._joined([choices] * 2), torch.cat([hands] * 2))
        return None if twice is None else twice[:1]
    values = _call(network, "privileged_values", choices, hands)
    return None if values is None else _values(network, "privileged values", values, len(hands))


def policy_loss(network: Network, choices: Inputs, targets: Inputs) -> Tensor:
    return _shaped(network, "its policy loss", _call(network, "policy_loss", choices, targets))


def side_losses(network: Network, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
    losses = _call(network, "side_losses", choices, targets)
    if not isinstance(losses, Mapping) or not all(str(name).isidentifier() for name in losses):
        raise fault(network, 'must return a dict such as {"belief": loss} from side_losses().')
    return {name: _shaped(network, f"side loss {name!r}", loss) for name, loss in losses.items()}


@torch.no_grad()
def after_update(network: Network, row: Mapping[str, float]) -> dict[str, float]:
    """The network's own measures, whether it returns them or adds them to its copy of the row."""
    returned = _call(network, "after_update", own := dict(row))
    try:
        added = {name: own[name] for name in own if name not in row} | dict(returned or {})
        if all(name.isidentifier() and name not in row for name in added):
            return {name: float(value) for name, value in added.items()}
    except (TypeError, ValueError, AttributeError, RuntimeError):
        pass
    raise fault(
        network,
        'must return None, or numbers under new names such as {"drift": 0.1}, from after_update().',
    )


@contextmanager
def differentiating(network: Network) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise fault(network, f"cannot be differentiated: {error}") from None


def make_gradients_dense(network: Network) -> None:
    """An embedding with `sparse=True` gives gradients that Adam and clipping do not take."""
    for each in network.parameters():
        if each.grad is not None and each.grad.is_sparse:
            each.grad = each.grad.to_dense()


def check_gradient(network: Network, what: str, tensor: Tensor) -> None:
    """Refuse a tensor that depends on no weight, which would train to no effect."""
    weights = [each for each in network.parameters() if each.requires_grad]
    gradients: tuple[Any, ...] = ()
    if tensor.requires_grad and weights:
        # Uneven, because an even push cancels out in logits that are already normalised.
        push = torch.linspace(1, 2, tensor.numel(), device=tensor.device).view_as(tensor)
        gradients = torch.autograd.grad(tensor, weights, push, allow_unused=True)
    if not any(gradient is not None and gradient.to_dense().any() for gradient in gradients):
        raise fault(
            network,
            f"gives no gradient from its {what} to any weight. Look for detach(), no_grad(), "
            "frozen weights, or layers kept in a plain list and not in a torch.nn.ModuleList.",
        )
