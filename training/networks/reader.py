"""`reader`: `mlp` for the cards, and for the race a guess at each rival's next pick.

It knows no kind of habit. It notes the last waves of picks, and a side loss teaches it to tell,
from how a rival followed the earlier ones, what that rival will do now. The policy learns what to
make of those guesses. Copy this file to start your own.
"""

from typing import Any, ClassVar

import numpy as np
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
RACING, ON_TURN = (LAYOUT[name].indices.flatten() for name in ("racing", "on_turn"))
LESSONS = 0.25  # the side loss learns from at most this share of the decisions; more only cost time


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

    def take_notes(self, choices: Inputs, sizes: np.ndarray) -> np.ndarray:
        """Add the new events, and return all slots' waves: newest first, clockwise from oneself."""
        notes, slots, totals = choices.notes.numpy(), choices.slot.numpy(), choices.history_total
        read, waves = notes[:, 0], notes[:, 1:].reshape(len(notes), -1, SEATS, len(FACTS))
        actor, kind, spoon, _ = choices.history.numpy().transpose(2, 0, 1)
        is_new = np.arange(self.history, 0, -1) <= (totals.numpy() - read[slots])[:, None]
        read[slots] = totals.numpy()
        rows, at = np.nonzero(is_new & ((kind == Kind.PICK) | (kind == Kind.RACE_LOST)))
        slots, places = (
            slots[rows],
            (actor[rows, at] - choices.seats.numpy()[rows, 0]) % sizes[rows],
        )
        spoons, is_pick = spoon[rows, at] + 1, kind[rows, at] == Kind.PICK
        begins = is_pick & ((at == 0) | (kind[rows, at - 1] != Kind.PICK))
        numbers = begins.cumsum()  # of each event's wave, and then among its own row's
        numbers -= (numbers - begins)[np.searchsorted(rows, rows)]
        for number in np.unique(numbers):
            picks, losses = (numbers == number) & is_pick, (numbers == number) & ~is_pick
            begun = slots[picks & begins]
            waves[begun, 1:] = waves[begun, :-1]
            waves[begun, 0, :, RACED] = 0
            waves[slots[picks], 0, places[picks], LAST_PICK] = spoons[picks]
            waves[slots[picks], 0, places[picks], RACED] = 1
            waves[slots[losses], 0, :, LOST] = 0
            waves[slots[losses], 0, places[losses], LOST] = 1
        return waves

    @torch.autocast("cpu", enabled=False)  # bfloat16 is slow where the count of rows varies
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
        picked = nn.functional.pad(picked[..., :-1], (1, 0)).float()
        sums = (picked @ context).flatten(2) / 8
        habit = self.habit(linear(sums, self.lesson.weight[:, : sums.shape[2]], self.lesson.bias))
        return self.guess(context[:, :, 0] * habit)[..., : size - 1].transpose(0, 1)

    @torch.no_grad()
    def prepare(self, choices: Inputs) -> dict[str, Any]:
        """Only a decision in a race needs the waves, and the signs that come of them."""
        # In NumPy, whose small steps cost less than torch's.
        seats, left = choices.seats.numpy(), choices.action_mask.numpy()[:, SPOONS]
        sizes, in_race = (seats >= 0).sum(1), left.any(1)
        waves = self.take_notes(choices, sizes)[choices.slot.numpy()[in_race]].astype(np.uint8)
        signs = np.zeros((len(sizes), MOST_SPOONS, len(SIGNS)), np.float32)
        for size in np.unique(sizes[in_race]):
            rows = np.flatnonzero(in_race & (sizes == size))[:, None]
            clockwise = ((seats[rows, range(size)] - seats[rows, 0]) % size).argsort(1)
            seen = choices.observation.numpy()
            racing, has_jack = seen[rows, RACING[clockwise]], seen[rows, ON_TURN[clockwise]]
            given = waves[sizes[in_race] == size, :, :size], racing.astype(np.uint8)
            logits = self.predict(
                *(torch.as_tensor(x, device=self.spoon_out.device) for x in given)
            )
            logits = logits.cpu().numpy() - 1e4 * ~left[rows, : size - 1]
            odds = np.exp(logits - logits.max(2, keepdims=True))
            chances = odds / odds.sum(2, keepdims=True) * racing[:, 1:, None]
            signs[rows[:, 0], : size - 1, CROWD] = chances.sum(1)
            signs[rows[:, 0], : size - 1, FREE] = (1 - chances).prod(1)
            signs[rows[:, 0], : size - 1, CLAIMED] = (chances * has_jack[:, 1:, None]).sum(1)
        unkept = choices.history[:, :0]
        return {"waves": (waves, in_race.astype(np.int64)), "signs": signs, "history": unkept}

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        logits, values = super().forward(choices)
        # The gain lets these few weights grow as fast as a layer's output does.
        logits = logits.float()
        logits[:, SPOONS] += 10 * (choices.signs * self.spoon_out).sum(2)
        return logits, values

    def side_losses(self, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
        """Guess the newest wave from those before it."""
        waves, in_race = choices.waves
        every = max(round(len(waves) / len(in_race) / LESSONS), 1)
        waves, sizes = waves[::every], (choices.seats[in_race > 0][::every] >= 0).sum(1)
        surprise = targets.returns.new_zeros(())
        for size in sizes.unique().tolist():
            own = waves[sizes == size, :, :size]
            guessed = self.predict(own[:, 1:], own[:, 0, :, RACED]).transpose(1, 2)
            picks = (own[:, 0, 1:, LAST_PICK] * own[:, 0, 1:, RACED]).long() - 1
            surprise = surprise + cross_entropy(guessed, picks, ignore_index=-1, reduction="sum")
        return {"picks": 0.1 * surprise / max(len(waves), 1)}
