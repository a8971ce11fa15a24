"""Who sits at each training table."""

import numpy as np
import pytest
import torch
from learners import collected, learner, settings_of, weights

from training.runs.lineups import lineups

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_league_seats_everybody_and_renews_its_snapshots_at_their_own_pace():
    settings = {"league": True, "opponents": ("expert", "greedy")}
    tables = lineups(settings_of(settings), 1024, np.random.default_rng(0))
    assert set(tables.ravel()) == set(range(1 + 3 + 2)) and (tables == 0).all(axis=1).any()
    ppo = learner(**settings, num_envs=8, rollout=8)
    for _ in range(80):
        ppo.log.add({"steps": 1, "seconds": 0, "imitation": 0})
    next(ppo.network.parameters()).data += 0.01  # as if it had learned since the start
    collected(ppo)
    pasts = [weights(ppo.players.policies[number].network) for number in (1, 2, 3)]
    assert [torch.equal(past, weights(ppo.network)) for past in pasts] == [True, True, False]


def test_self_mixes_with_other_opponents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "self").mkdir()
    ppo = learner(opponents=("self", "expert"), num_envs=4, network="mlp@width=8")
    assert ppo.env.lineups.tolist() == [[0, 0, 0, 0], [0, 2, 2, 2]] * 2
