"""The class that every network extends."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from training.networks.inputs import Inputs


class Network(nn.Module):
    """Write `forward`. Everything else is optional, and the constructor's keywords are options."""

    history = 0
    """How many of the seat's last events it reads."""
    state_size = 0
    """Floats of recurrent state for each seat, zero at the start of a match."""
    notes_size = 0
    """Floats for each seat that `prepare` may keep notes in, zero at the start of a match."""
    defaults: ClassVar[Mapping[str, Any]] = {"gae_lambda": 0.8, "imitation_share": 0.5}
    """Training settings that suit it, over these two. The user's own settings come first.

    These are cautious: with brief cloning and one-step advantages, a plain network can learn to
    stall, and never recover.
    """
    long_run_defaults: ClassVar[Mapping[str, Any]] = {}
    """More of them, for new runs of 20 million steps or more. One that is given any takes none."""
    blind_to: tuple[str, ...] = ()
    """Fields of `Rules` that it cannot see. The commands warn when one of them is set."""

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        """Logits (n, 131) and values (n,), and if it is recurrent, the next state.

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
        steps, state = [], choices.state
        for stop, size in zip(itertools.accumulate(sizes), sizes, strict=True):
            steps.append(self(choices._between(stop - size, stop)._with(state=state[:size])))
            state = steps[-1][-1]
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

    def side_losses(self, choices: Inputs, targets: Inputs) -> Mapping[str, Tensor]:
        """Scalars by name, already weighted, to add to the loss and the log.

        `targets` has each decision's `hands`, as above, and its `actions` and `returns`.
        """
        return {}

    @property
    def reads_hands(self) -> bool:
        """Whether the learner must keep the hands for the two methods above."""
        optional = ("privileged_values", "side_losses")
        return any(getattr(type(self), name) is not getattr(Network, name) for name in optional)
