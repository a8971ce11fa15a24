"""`reader`: `mlp` for the cards, and for the race a guess at each rival's next pick.

It knows no kind of habit. It notes the last waves of picks, and a side loss teaches it to tell,
from how a rival followed the earlier ones, what that rival will do now. The policy learns what to
make of those guesses. Copy this file to start your own.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from spoons_env import LAYOUT
from spoons_env.events import Kind
from training.networks import Inputs
from training.networks.inputs import SPOONS
from training.networks.mlp import MLP

SEATS, MOST_SPOONS = 8, 7
# What is noted of each seat after a wave. Picks count from 1, and 0 is none yet.
LAST_PICK, RACED, LOST = FACTS = range(3)
# Of each spoon: how many rivals will pick it, whether none will, and if the Jack's player will.
CROWD, FREE, CLAIMED = SIGNS = range(3)
RACING, ON_TURN = (LAYOUT[name].indices.flatten().tolist() for name in ("racing", "on_turn"))
LESSONS = 512  # races in a minibatch that the side loss learns from; more only cost time


class Reader(MLP):
    """`waves` is how many it remembers, and `habit_width` the size of what it makes of a rival."""

    history = 64
    defaults: ClassVar = MLP.defaults | {"learn_race": True, "race_entropy": 0.002}

    def __init__(
        self,
        width: int = 64,
        suit_width: int = 48,
        depth: int = 1,
        waves: int = 32,
        habit_width: int = 48,
    ) -> None:
        super().__init__(width, suit_width, depth)
        self.notes_size = 1 + waves * SEATS * len(FACTS)  # the events read so far, then the waves
        size = habit_width
        self.context = nn.Linear(SEATS * (MOST_SPOONS + 2), size)
        self.lesson = nn.Linear(MOST_SPOONS * size, size)
        self.habit = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size)
        )
        self.guess = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, MOST_SPOONS))
        self.spoon_out = nn.Parameter(torch.zeros(len(SIGNS)))

    def take_notes(self, choices: Inputs, sizes: Tensor) -> Tensor:
        """Add the new events, and return all slots' waves: newest first, clockwise from oneself."""
        read, waves = (
            choices.notes[:, 0],
            choices.notes[:, 1:].unflatten(1, (-1, SEATS, len(FACTS))),
        )
        actor, kind, value, _ = choices.history.unbind(2)
        unread = choices.history_total - read[choices.slot]
        read[choices.slot] = choices.history_total.float()
        is_new = torch.arange(self.history, 0, -1) <= unread[:, None]
        is_pick = is_new & (kind == Kind.PICK)
        begins = is_pick & ~nn.functional.pad(is_pick[:, :-1], (1, 0))
        rows, at = (is_pick | (is_new & (kind == Kind.RACE_LOST))).nonzero().unbind(1)
        slots, places = choices.slot[rows], (actor[rows, at] - choices.seats[rows, 0]) % sizes[rows]
        numbers, spoons = begins.cumsum(1)[rows, at], value[rows, at] + 1.0
        for number in numbers.unique():
            begun = slots[(numbers == number) & begins[rows, at]]
            waves[begun, 1:] = waves[begun, :-1]
            waves[begun, 0, :, RACED] = 0
            picks = (numbers == number) & is_pick[rows, at]
            waves[slots[picks], 0, places[picks], LAST_PICK] = spoons[picks]
            waves[slots[picks], 0, places[picks], RACED] = 1
            losses = (numbers == number) & ~picks
            waves[slots[losses], 0, :, LOST] = 0
            waves[slots[losses], 0, places[losses], LOST] = 1
        return waves

    def predict(self, waves: Tensor, racing: Tensor) -> Tensor:
        """Logits by row, rival and spoon for the next wave, at tables of one size."""
        rows, count, size, _ = waves.shape
        picks = waves[..., LAST_PICK, None] == torch.arange(1, size, device=waves.device)
        races_next = torch.cat([racing[:, None], waves[:, :-1, :, RACED]], 1)
        seen = torch.cat([waves[..., LOST, None], races_next[..., None], picks], 3).float()
        # Each rival is read from its own seat, so that what is learned of one holds for all.
        weight = self.context.weight.unflatten(1, (SEATS, -1))[:, :size, : seen.shape[3]]
        weights = torch.stack([weight.roll(rival, 1).flatten(1).T for rival in range(1, size)])
        seen = seen.view(rows * count, -1).expand(size - 1, -1, -1)
        context = torch.baddbmm(self.context.bias, seen, weights).relu_().unflatten(1, (rows, -1))
        # A habit is read from the sum of the contexts after which the rival picked each spoon.
        picked = (picks * waves[..., RACED, None])[:, :, 1:].permute(2, 0, 3, 1)
        picked = nn.functional.pad(picked[..., :-1], (1, 0)).to(context.dtype)
        sums = (picked @ context).flatten(2) / 8
        habit = self.habit(linear(sums, self.lesson.weight[:, : sums.shape[2]], self.lesson.bias))
        return self.guess(context[:, :, 0] * habit)[..., : size - 1].transpose(0, 1)

    def prepare(self, choices: Inputs) -> dict[str, Any]:
        """Only a decision in a race needs the waves, and the signs that come of them."""
        sizes, left = (choices.seats >= 0).sum(1), choices.action_mask[:, SPOONS]
        in_race, device = left.any(1), self.spoon_out.device
        waves = self.take_notes(choices, sizes)[choices.slot[in_race]].byte()
        signs = torch.zeros(len(sizes), MOST_SPOONS, len(SIGNS))
        for size in sizes[in_race].unique().tolist():
            rows = (in_race & (sizes == size)).nonzero()[:, 0]
            clockwise = ((choices.seats[rows, :size] - choices.seats[rows, :1]) % size).argsort(1)
            seen = choices.observation[rows]
            racing, has_jack = (seen[:, each].gather(1, clockwise) for each in (RACING, ON_TURN))
            own = waves[sizes[in_race] == size, :, :size]
            logits = self.predict(own.to(device), racing.byte().to(device)).float().cpu()
            chances = logits.masked_fill(~left[rows, None, : size - 1], -1e4).softmax(2)
            chances = chances * racing[:, 1:, None]
            signs[rows, : size - 1, CROWD] = chances.sum(1)
            signs[rows, : size - 1, FREE] = (1 - chances).prod(1)
            signs[rows, : size - 1, CLAIMED] = (chances * has_jack[:, 1:, None]).sum(1)
        unkept = choices.history[:, :0]
        return {"waves": (waves, in_race.long()), "signs": signs, "history": unkept}

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        logits, values = super().forward(choices)
        # The gain lets these few weights grow as fast as a layer's output does.
        logits[:, SPOONS] += 10 * choices.signs @ self.spoon_out
        return logits, values

    def side_losses(self, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
        """Guess the newest wave from those before it."""
        waves, in_race = choices.waves
        waves, sizes = waves[:LESSONS], (choices.seats[in_race > 0][:LESSONS] >= 0).sum(1)
        surprise = targets.returns.new_zeros(())
        for size in sizes.unique().tolist():
            own = waves[sizes == size, :, :size]
            guessed = self.predict(own[:, 1:], own[:, 0, :, RACED]).transpose(1, 2)
            picks = (own[:, 0, 1:, LAST_PICK] * own[:, 0, 1:, RACED]).long() - 1
            surprise = surprise + cross_entropy(guessed, picks, ignore_index=-1, reduction="sum")
        return {"picks": 0.1 * surprise / max(len(waves), 1)}
