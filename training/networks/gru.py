"""`gru`: `mlp` with a memory, which also reads the last few events."""

import torch
from torch import Tensor, nn

from spoons_env import LAYOUT
from spoons_env.events import Kind
from training.networks import Inputs
from training.networks.inputs import SPOONS
from training.networks.mlp import MLP, SUITS

PLACES = 8  # an event's actor, counted from the observer; the table counts as the observer
VALUES = 13 + 4  # a card's rank, or else a spoon, a seat or the like; and a card's suit
CARDS = torch.tensor([Kind.DEALT, Kind.DREW, Kind.UPCARD, Kind.PLAY, Kind.SHOW])
PICKS = torch.tensor(LAYOUT["last_spoon"].indices)  # by player and spoon


class GRU(MLP):
    """The memory reads every suit, and adds to each before the trunk."""

    def __init__(
        self,
        width: int = 64,
        suit_width: int = 48,
        memory: int = 64,
        history: int = 8,
        depth: int = 1,
    ) -> None:
        super().__init__(width, suit_width, depth)
        self.state_size, self.history = memory + 1, history  # and whether it was in a race
        self.events = nn.EmbeddingBag(PLACES * len(Kind) * VALUES, memory, mode="sum")
        self.memory_in = nn.Linear(SUITS * suit_width, memory)
        self.picks_in = nn.Linear(PICKS.numel(), memory)
        self.cell = nn.GRUCell(memory, memory)
        self.memory_out = nn.Linear(memory, SUITS * suit_width)
        self.guess = nn.Linear(memory, PICKS.numel())
        nn.init.zeros_(self.events.weight)
        nn.init.zeros_(self.memory_out.weight)  # so that it begins as `mlp` does
        nn.init.normal_(self.picks_in.weight, 0, 0.7)

    def prepare(self, choices: Inputs) -> dict[str, Tensor]:
        """Two tokens for each event: who did what, and in which suit."""
        if not self.history:
            return {"history": torch.zeros(len(choices.observation), 1, dtype=torch.long)}
        actor, kind, value, _ = choices.history.unbind(2)
        place = (actor[:, :, None] == choices.seats[:, None]).byte().argmax(2) * (actor >= 0)
        action = (place * len(Kind) + kind) * VALUES
        is_card = torch.isin(kind, CARDS)
        what, suit = torch.where(is_card, value // 4, value % 13), 13 + value % 4 * is_card
        return {"history": torch.cat([action + what, action + suit], 1)}

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        return self.unroll(choices, [len(choices.state)])

    def unroll(self, choices: Inputs, sizes: list[int]) -> tuple[Tensor, ...]:
        """Only the cell has to go step by step."""
        suits = self.embed(choices.observation)
        seen = self.memory_in(nn.functional.layer_norm(suits, suits.shape[2:]).flatten(1))
        seen = seen + self.picks_in(choices.observation[:, PICKS.flatten()])
        steps = [choices.state[:, :-1]]
        for news in (seen + self.events(choices.history)).split(sizes):
            steps.append(self.cell(news, steps[-1][: len(news)]))
        states, racing = torch.cat(steps[1:]), choices.action_mask[:, SPOONS].any(1, keepdim=True)
        suits = self.trunk(suits + self.memory_out(states).view_as(suits))
        return *self.heads(suits), torch.cat([states, racing], 1)

    def side_losses(self, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
        """In a race the memory guesses the rivals' picks, which teaches it more than the reward."""
        rows = choices.state[:, -1] > 0
        guesses = self.guess(choices.state[rows, :-1]).view(-1, *PICKS.shape).log_softmax(2)
        return {"picks": -(guesses * choices.observation[rows][:, PICKS])[:, 1:].sum() / len(rows)}
