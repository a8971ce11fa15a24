"""`AGENT@forget=round` clears a memory at each deal, and changes nothing else."""

import numpy as np
import pytest
import torch
from learners import TINY

import training
from spoons_env import LAYOUT, Batch, Game, Rules, play
from spoons_env.events import Kind
from training.evaluation import evaluate


class Counting(training.Network):
    """Its value has its decisions, the events that it was shown, and those that it has in sight."""

    state_size, history = 1, 200

    def __init__(self):
        super().__init__()
        self.out = torch.nn.Linear(532, 132)

    def forward(self, choices):
        out, state = self.out(choices.observation), choices.state + 1
        deals = (choices.history[:, :, 1] == Kind.ROUND_START).sum(1)
        return out[:, :-1], 0 * out[:, -1] + 1000 * state[:, 0] + deals, state


def test_the_memory_and_the_events_begin_again_at_each_deal(tmp_path):
    folder = training.save(Counting(), tmp_path / "saved", steps=5)
    policy = training.load(f"{folder}@forget=round")
    batch = Batch(4, 0, [None, *["expert"] * 3], 256, max_turns=12, target_score=1500)
    step, made = batch.reset(), np.zeros(4)
    for _ in range(60):
        made = np.where(step.round_over, 1, made + 1)
        assert policy.values(step).tolist() == (1000 * made + 1).tolist()
        policy.probabilities(step)
        step = batch.step(batch.suggest("expert"))
    assert step.observation[:, LAYOUT["score"].start].any()
    assert policy.origin == training.load(folder).origin


@pytest.mark.parametrize("agent", ["master", "gru@width=4,memory=4", "reader@width=4"])
def test_one_round_is_played_as_before(agent, tmp_path):
    if "@" in agent:
        agent = training.train(**TINY, network=agent, out=tmp_path)
    options = {"matches": 16, "max_rounds": 1, "max_turns": 60}
    frames = [evaluate(each, **options).to_frame() for each in (agent, f"{agent}@forget=round")]
    assert frames[0]["points"].equals(frames[1]["points"])


def test_without_its_memory_master_reads_no_habit():
    kept, cleared = (training.score(f"master{o}", "race", sets=20) for o in ("", "@forget=round"))
    assert cleared.score < 0.78 < 0.84 < kept.score and cleared.within_budget is False


def test_it_answers_a_view_and_can_be_searched_over():
    rules = Rules(max_rounds=2, max_turns=12)
    for name in "master@forget=round", "search@policy=master@forget=round,samples=1":
        assert play(Game(rules, 0), training.load(name), 0).is_over
    with pytest.raises(ValueError, match="write forget=round"):
        training.load("master@forget=match")
