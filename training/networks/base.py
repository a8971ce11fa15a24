"""The class that every network extends."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from training.networks.inputs import Inputs


class Network(nn.Module):
    """Write `forward`. Everything else is optional, and the constructor's keywords are options.

    Options are numbers, text, truth values, None or lists. Draw any random numbers from torch.
    `forward` always gets two rows or more, so `squeeze()` and batch norms are safe. It may edit its
    inputs in place, and a frozen layer learns from when it is unfrozen.

    It plays in `eval()` mode and is updated in `train()` mode. In play, several threads may call
    `prepare` and `forward` at once, each on its own rows. A league's snapshots are built anew and
    given its weights.

    A checkpoint is refused if an answer has moved by more than about 0.0001 of its size, or 0.03
    for a network that itself works in 16 bits. To use a notebook's class elsewhere, move it to a
    module and correct `class` in `config.json`.
    """

    history = 0
    """How many of the seat's last events it reads."""
    state_size = 0
    """Floats of recurrent state for each seat, zero at the start of a match."""
    notes_size = 0
    """Floats for each seat that `prepare` may keep notes in, zero at the start of a match."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Training settings that suit it. A task, a file of settings and flags all come before them."""
    blind_to: tuple[str, ...] = ()
    """Fields of `Rules` that it cannot see. The commands warn when one of them is set."""

    _uses_features = False  # whether it has been seen to work out the hand-made ones
    _origin: Any = None  # of the weights that it was loaded with, and their fingerprint
    _built_from: tuple[Any, ...] = ()  # the origins of the agents that its constructor loaded
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        """Keep the constructor's arguments, from which a checkpoint builds the network again."""
        network = super().__new__(cls)
        vars(network)["_arguments"] = args, keywords
        return network

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        """Logits (n, `NUM_ACTIONS`), values (n,) or (n, 1), and if it is recurrent, its state.

        The learner applies the mask, so the logits of illegal actions may be anything.
        """
        raise NotImplementedError("A network needs a method forward(self, choices).")

    def prepare(self, choices: Inputs) -> Mapping[str, Any]:
        """Arrays or tensors to add to `choices`, worked out once for each decision, on the CPU.

        They get no gradient. A ragged one is a pair: its rows, and how many each decision has.
        """
        return {}

    def unroll(self, choices: Inputs, sizes: list[int]) -> tuple[Tensor, ...]:
        """What `forward` returns, for sequences of decisions. Override it only to go faster.

        As in a `PackedSequence`, the first `sizes[0]` rows begin the sequences, longest first, the
        next `sizes[1]` rows come second in theirs, and so on.
        """
        steps, seen, state = [], [], choices.state
        for rows in torch.arange(len(state), device=state.device).split(sizes):
            seen.append(choices._take(rows)._with(state=state[: len(rows)]))
            steps.append(self(seen[-1]))
            state = steps[-1][-1]
        for name, first in vars(seen[0]).items():  # as `forward` left them, for the losses
            if name != "state" and isinstance(first, Tensor):
                setattr(choices, name, torch.cat([getattr(each, name) for each in seen]))
        return tuple(torch.cat(parts) for parts in zip(*steps, strict=True))

    def frozen(self) -> Callable[[Inputs], tuple[Tensor, ...]]:
        """What plays the training games: `forward`, or any faster form of it with no gradient.

        It is asked for again whenever the weights have changed.
        """
        return self

    def privileged_values(self, choices: Inputs, hands: Tensor) -> Tensor | None:
        """Values from a critic that sees all hands, which then give the advantages.

        `hands` is (n, 8, 52): card counts for each of the observation's players, in its order.
        """
        return None

    def policy_loss(self, choices: Inputs, targets: Inputs) -> Tensor:
        """The actor's loss, which is PPO's clipped surrogate. `targets` is as for `side_losses`."""
        return targets.clipped_surrogate()

    def side_losses(self, choices: Inputs, targets: Inputs) -> Mapping[str, Tensor]:
        """Scalars by name, already weighted, to add to the loss and the log.

        `targets` has each decision's `actions`, `returns`, normalised `advantages`,
        `old_log_probabilities` and `hands`, and the run's `clip_range`. With their gradients, it
        has the `values`, the actions' `log_probabilities`, and the `logits`, -1e8 where illegal.

        `targets.opponents` is (n, 8), and numbers the player in each of the observation's places.
        The learner and its past copies are 0, and an empty place is -1. The run's opponents count
        from 1 in the order given, with a pool's members in the pool's place.
        """
        return {}

    def after_update(self, row: Mapping[str, float]) -> Mapping[str, float] | None:
        """Called with each update's row of the log. It may return measures to add to that."""
        return None

    @property
    def reads_hands(self) -> bool:
        """Whether the learner keeps the hands, and calls `privileged_values` and `side_losses`."""
        optional = ("privileged_values", "side_losses")
        return any(getattr(type(self), name) is not getattr(Network, name) for name in optional)
