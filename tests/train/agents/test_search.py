"""Search over a network."""

import numpy as np
import pytest
from helpers import DATA, position, wander

import training
from spoons_env import Game, Rules, View, actions, bots, play

AGENTS = ["champion", "master", str(DATA / "run-format-3")]


@pytest.mark.parametrize("agent", AGENTS, ids=["champion", "master", "gru"])
def test_search_decides_alike_in_games_that_differ_only_in_hidden_cards(agent):
    search = training.load(f"search@policy={agent},samples=4,depth=2,beta=1000")
    own, chosen = "7C 3H KH 8S 2H", set()
    games = (
        position(own, "4C 5C", "6C 9C 9D", stock="2S"),
        position(own, "AS 8D", "TH TD 3S", stock="4D"),
    )
    for seed in range(12):
        first, second = (search.act(game.view(0), np.random.default_rng(seed)) for game in games)
        assert first == second
        chosen.add(first)
    assert len(chosen) > 1 or agent in bots.SHIPPED  # so the samples do count
    assert play(Game(Rules(3, etiquette=True, max_rounds=1, max_turns=40), 0), search, 0).is_over


def test_without_its_estimates_search_is_its_policy_and_with_them_it_finds_a_win():
    sharp, blind = (
        training.load("master@temperature=0.001"),
        training.load("search@policy=master,beta=0,samples=1"),
    )
    for game in wander(0, 60):
        if not (view := game.view(game.to_act[0])).spoons_left:
            assert blind.act(view, np.random.default_rng(0)) == sharp.act(
                view, np.random.default_rng(0)
            )
    # An untrained network does not see that the Ten lets it go out, and the other card does not.
    view = position("TH 3H", "4H", "5H", max_rounds=1).view(0)
    search = training.load(f"search@policy={AGENTS[2]},depth=4,beta=100,samples=64")
    assert {search.act(view, np.random.default_rng(s)) for s in range(5)} == {actions.play("TH")}


def test_search_samples_by_masters_beliefs(monkeypatch):
    given, real = [], View.believing
    monkeypatch.setattr(View, "believing", lambda view, w: given.append(w) or real(view, w))
    play(
        Game(Rules(max_rounds=3), 0),
        [training.load("search@policy=master,samples=2"), *["expert"] * 3],
        0,
    )
    assert given[-1].shape == (4, 3, 52) and given[-1][1].std() > 0.1 * given[-1][1].mean()
