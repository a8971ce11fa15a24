"""OpenSpiel's information-set MCTS, with its own random roll-outs, against `eager`."""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts
from scipy.stats import ttest_1samp

import spoons_env.openspiel  # registers the game

# Random roll-outs seldom end a round, and are played from Python, so the games are kept short.
game = pyspiel.load_game("python_spoons", {"players": 3, "max_rounds": 1, "max_turns": 12})
rng, old_rng = np.random.default_rng(0), np.random.RandomState(0)
searcher = ismcts.ISMCTSBot(
    game,
    mcts.RandomRolloutEvaluator(1, old_rng),
    uct_c=1,
    max_simulations=200,
    random_state=old_rng,
    final_policy_type=ismcts.ISMCTSFinalPolicyType.MAX_VISIT_COUNT,
)
searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random))
eager, shares = spoons_env.bots.make("eager"), []

for match in range(300):
    state, seat = game.new_initial_state(), match % 3
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
        elif state.current_player() == seat:
            state.apply_action(searcher.step(state))
        else:
            state.apply_action(eager.act(state.spoons.view(state.current_player()), rng))
    winners = state.spoons.winners
    shares.append((seat in winners) / len(winners))

low, high = ttest_1samp(shares, 1 / 3).confidence_interval()
print(f"IS-MCTS wins {np.mean(shares):.1%} ({low:.1%} to {high:.1%}) of {len(shares)} matches")
assert low > 1 / 3, "it did not beat eager"
