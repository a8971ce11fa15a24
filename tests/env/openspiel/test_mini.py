"""The game that can be solved. The quick tests cut it to two turns."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms import exploitability, ismcts, mcts

from spoons_env import Batch, actions, bots
from spoons_env.engine.state import GAME
from spoons_env.openspiel import MINI_RULES, nash_conv, solve
from spoons_env.openspiel.tree import DEALER


def load(turns=MINI_RULES.max_turns):
    return pyspiel.load_game("python_spoons_mini", {"max_turns": turns})


def after(*words, turns=3):
    state = load(turns).new_initial_state()
    for word in words:
        (action,) = (a for a in state.legal_actions() if state.action_to_string(a) == word)
        state.apply_action(action)
    return state


def chances(state):
    return {state.action_to_string(a): chance for a, chance in state.chance_outcomes()}


def test_the_librarys_own_check():
    pyspiel.random_sim_test(load(), num_sims=30, serialize=True, verbose=False)


def test_a_deal_a_lot_and_a_hidden_card_worked_out_by_hand():
    assert chances(after())["deal 3C JC"] == pytest.approx(4 / 28)
    assert chances(after("deal 3C JC"))["deal 3C JC"] == pytest.approx(1 / 15)
    deal = "deal 3C JC", "deal 3C QC", "deal TC TC", "QC"
    race = after(*deal, "play JC", "spoon 0", "spoon 1")
    assert race.information_state_string(2) == after(
        *deal, "play JC", "spoon 1", "spoon 0"
    ).information_state_string(2)
    lot = race.child(actions.spoon(1))
    assert chances(lot) == {"seat 1 loses a lot": 0.5, "seat 2 loses a lot": 0.5}
    assert not race.child(actions.spoon(0)).is_chance_node()  # the Jack's player has a head start
    # Seat 0 keeps 5 points, and seat 1 keeps 5 unless it is the one to draw the other Jack.
    ends = [
        after(*deal, "play JC", "spoon 0", "spoon 1", "spoon 1", loser, "play QC", turns=2)
        for loser in chances(lot)
    ]
    assert [end.returns() for end in ends] == [[1, -0.5, -0.5], [0.25, 0.25, -0.5]]


def sampled_values(bot, rules, games):
    """By the seats of the tree, in which `DEALER` deals."""
    batch = Batch(games, 0, [bot] * 3, rules=rules, restart=False)
    step = batch.reset()
    dealers = batch._runner.buffers.games.view(GAME)["public"]["dealer"]
    rewards = batch.step(step.action_mask.argmax(axis=1)).rewards
    by_seat = np.take_along_axis(rewards, (dealers[:, None] - DEALER + np.arange(3)) % 3, axis=1)
    return by_seat.mean(axis=0), by_seat.std(axis=0) / np.sqrt(games)


@pytest.mark.parametrize("turns", [2, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("bot", ["random", "eager"])
def test_the_exact_values_agree_with_sampled_play_and_a_best_response_gains(bot, turns):
    solved = solve(bot, turns)
    means, errors = sampled_values(bot, replace(MINI_RULES, max_turns=turns), 100_000)
    assert (abs(means - solved.values) < 4 * errors).all() and max(map(abs, solved.values)) > 0.05
    assert solved.nash_conv > 0.1


@pytest.mark.parametrize("turns", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_our_nash_conv_is_openspiels(turns):
    game = load(turns)
    uniform = policies.UniformRandomPolicy(game)
    expected = exploitability.nash_conv(game, uniform)
    for policy in ("random", uniform):
        assert solve(policy, turns).nash_conv == pytest.approx(expected)


def test_information_states_have_perfect_recall_as_strings_and_as_tensors():
    rng, tensors, strings, move_logs = np.random.default_rng(0), {}, {}, {}
    for _ in range(1500):
        state, own = load().new_initial_state(), [(), (), ()]
        while not state.is_terminal():
            action = rng.choice(state.legal_actions())
            if (seat := state.current_player()) >= 0:
                string, tensor = (
                    state.information_state_string(),
                    tuple(state.information_state_tensor()),
                )
                assert tensors.setdefault(string, tensor) == tensor
                assert strings.setdefault(tensor, string) == string
                assert move_logs.setdefault(string, own[seat]) == own[seat]
                own[seat] += ((string, action),)
            state.apply_action(action)
    assert len(strings) > 1000


def test_every_kind_of_policy_is_solved_alike():
    class First:
        def act(self, view, rng):
            return view.legal_actions[0]

    class Firsts:
        def probabilities(self, choices):
            return np.eye(actions.NUM_ACTIONS)[choices.action_mask.argmax(axis=1)]

    assert solve(First(), 1) == solve(Firsts(), 1) != solve("eager", 1)
    for refused, cause in (("regulars", "pool"), (bots.make("champion"), "usual powers")):
        with pytest.raises(ValueError, match=cause):
            solve(refused, 1)


@pytest.mark.parametrize("name", ["python_spoons", "python_spoons_mini"])
def test_both_games_keep_to_openspiels_contracts(name):
    game = pickle.loads(pickle.dumps(pyspiel.load_game(name, {"max_turns": 2})))
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[-1])
    assert game.rules.max_turns == 2
    assert (
        pickle.loads(pickle.dumps(state)).information_state_string()
        == state.information_state_string()
    )
    nobodys = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert game.make_py_observer(nobodys) is None
    bot = pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(1, 0), 1.0, 20)
    with pytest.raises(ValueError, match=r"open_spiel\.python\.algorithms"):
        bot.step(state)
    kuhn = pyspiel.load_game("kuhn_poker").new_initial_state().child(0).child(1)
    assert bot.step(kuhn) in kuhn.legal_actions()


def test_a_resampled_state_looks_the_same_and_comes_up_by_its_luck():
    state, rng = load(2).new_initial_state(), np.random.default_rng(0)
    while state.is_chance_node() or len(state.history()) < 5:
        state.apply_action(rng.choice(state.legal_actions()))
    seat = state.current_player()
    samples = [state.resample_from_infostate(seat, rng.random) for _ in range(600)]
    for sample in samples:
        assert sample.information_state_string(seat) == state.information_state_string(seat)
        assert sample.legal_actions() == state.legal_actions()

    def luck(history):
        walk, chance = load(2).new_initial_state(), 1.0
        for action in history:
            chance *= dict(walk.chance_outcomes())[action] if walk.is_chance_node() else 1
            walk.apply_action(action)
        return chance

    counts = Counter(tuple(sample.history()) for sample in samples)
    chances = np.array([luck(history) for history in counts])
    assert len(counts) > 2
    assert np.array([*counts.values()]) / 600 == pytest.approx(chances / chances.sum(), abs=0.06)


def test_is_mcts_plays_it():
    game, rng = load(2), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2, 20, random_state=rng)
    state, choices = game.new_initial_state(), 0
    while not state.is_terminal():
        choices += not state.is_chance_node()
        chance = state.is_chance_node()
        state.apply_action(rng.choice(state.legal_actions()) if chance else bot.step(state))
    assert choices and sum(state.returns()) == pytest.approx(0)


@pytest.mark.parametrize("kind", [policies.TabularPolicy, policies.UniformRandomPolicy])
def test_a_policy_of_openspiels_is_solved_in_its_own_game(kind):
    game = load(1)
    assert nash_conv(kind(game)) == pytest.approx(exploitability.nash_conv(game, kind(game)))
    with pytest.raises(ValueError, match="Leave max_turns out"):
        solve(kind(game), 2)
    with pytest.raises(ValueError, match="Give one of python_spoons_mini"):
        nash_conv(kind(pyspiel.load_game("kuhn_poker")))
