"""`gru`: `mlp` with a memory, which also reads the last few events."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from spoons_env.events import Kind
from training.networks import Inputs
from training.networks.mlp import MLP

PLACES = 8  # an event's actor, counted from the observer; the table counts as the observer
VALUES = 13  # a card's rank, or else a spoon, a suit or the like
CARDS = [Kind.DEALT, Kind.DREW, Kind.UPCARD, Kind.PLAY, Kind.SHOW]


class GRU(MLP):
    defaults: ClassVar[dict[str, Any]] = MLP.defaults | {"num_envs": 512}

    def __init__(
        self, width: int = 128, suit_width: int = 48, memory: int = 32, history: int = 8
    ) -> None:
        super().__init__(width, suit_width)
        self.state_size, self.history = memory, history
        self.events = nn.EmbeddingBag(PLACES * len(Kind) * VALUES, memory, mode="sum")
        nn.init.zeros_(self.events.weight)
        self.memory_in = nn.Linear(width, memory)
        self.cell = nn.GRUCell(memory, memory)
        self.memory_out = nn.Linear(memory, width)

    def prepare(self, choices: Inputs) -> dict[str, Tensor]:
        """One token for each event: who did what."""
        actor, kind, value, _ = choices.history.unbind(2)
        place = (actor[:, :, None] == choices.seats[:, None]).byte().argmax(2) * (actor >= 0)
        value = torch.where(torch.isin(kind, torch.tensor(CARDS)), value // 4, value % VALUES)
        return {"history": (place * len(Kind) + kind) * VALUES + value}

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        return self.unroll(choices, [len(choices.state)])

    def unroll(self, choices: Inputs, sizes: list[int]) -> tuple[Tensor, ...]:
        """Only the cell has to go step by step."""
        hidden, suits = self.encode(choices)
        steps = [choices.state]
        for news in (self.memory_in(hidden) + self.events(choices.history)).split(sizes):
            steps.append(self.cell(news, steps[-1][: len(news)]))
        states = torch.cat(steps[1:])
        return *self.heads(hidden + self.memory_out(states), suits), states
