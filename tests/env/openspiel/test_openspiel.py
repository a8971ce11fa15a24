import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import ismcts, mcts

import spoons_env.openspiel  # noqa: F401

SHORT = {"max_rounds": 2, "max_turns": 12}


def states(seed, **options):
    rng = np.random.default_rng(seed)
    state = pyspiel.load_game("python_spoons", SHORT | options).new_initial_state()
    while not state.is_terminal():
        if not state.is_chance_node():
            yield state
        legal = state.legal_actions()
        state.apply_action(rng.choice([a for a in legal if a < 52] or legal))


@pytest.mark.parametrize("options", [{}, {"players": 8, "etiquette": True}])
def test_the_librarys_own_check(options):
    game = pyspiel.load_game("python_spoons", SHORT | options)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


def test_its_environment_steps_and_pays_the_winner():
    env = rl_environment.Environment("python_spoons", **SHORT)
    env.seed(0)
    step = env.reset()
    while not step.last():
        seat = step.current_player()
        assert (
            step.observations["info_state"][seat]
            == env.get_state.spoons.view(seat).observation.tolist()
        )
        step = env.step(step.observations["legal_actions"][seat][:1])
    assert step.rewards[env.get_state.spoons.winners[0]] == max(step.rewards) > 0
    assert sum(step.rewards) == pytest.approx(0)


def test_a_resampled_state_differs_only_in_what_the_player_cannot_know():
    rng, phases, redealt = np.random.default_rng(0), set(), 0
    for seed in range(4):
        remembered = set()
        for state in states(seed, etiquette=True):
            acting = state.current_player()
            assert state.information_state_string() not in remembered  # it has perfect recall
            remembered.add(state.information_state_string())
            phases.add(state.spoons.view(0).phase)
            for player in (acting, (acting + 3) % 4):
                sample = state.resample_from_infostate(player, rng.random)
                assert sample.current_player() == acting
                for name in (
                    "information_state_string",
                    "observation_string",
                    "observation_tensor",
                ):
                    assert getattr(sample, name)(player) == getattr(state, name)(player)
                assert "DEALT" not in sample.information_state_string((player + 1) % 4)
                redealt += sample.spoons.reveal() != state.spoons.reveal()
    assert {"spoons", "razz"} <= phases and redealt > 200


def test_an_information_state_hides_the_others_cards_and_picks():
    racing = next(
        s for seed in range(9) for s in states(seed) if s.spoons.view(0).phase == "spoons"
    )
    first, second = (racing.child(spoon) for spoon in racing.legal_actions()[:2])
    assert first.information_state_string(1) == second.information_state_string(1)
    assert first.information_state_string(0) != second.information_state_string(0)
    assert "1:DEALT" in first.information_state_string(
        1
    ) and "0:DEALT" not in first.information_state_string(1)


def test_information_set_search_sheds_a_card_before_a_round_is_blocked():
    rng, right = np.random.RandomState(0), []
    for seed in range(12):
        state = next(
            s for s in states(seed, max_rounds=1, max_turns=1) if s.spoons.view(0).phase == "turn"
        )
        bot = ismcts.ISMCTSBot(
            state.get_game(), mcts.RandomRolloutEvaluator(1, rng), 2, 200, random_state=rng
        )
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.rand))
        if min(state.legal_actions()) < 52:
            right.append(max(bot.run_search(state), key=lambda pair: pair[1])[0] < 52)
    assert len(right) > 6 and np.mean(right) > 0.8


@pytest.mark.parametrize("powers", ["8", "82", "2", "T", "KJ", "none"])
def test_a_game_with_any_powers_is_read_back_from_its_string(powers):
    game = pyspiel.load_game("python_spoons", {"powers": powers, "deck": "2345678/CDHS/2"})
    again, _ = pyspiel.deserialize_game_and_state(
        pyspiel.serialize_game_and_state(game, game.new_initial_state())
    )
    assert again.rules == pyspiel.load_game(str(game)).rules == game.rules
    assert pickle.loads(pickle.dumps(game)).rules == game.rules
