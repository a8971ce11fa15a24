"""One `Game`, played by policies."""

from collections.abc import Sequence

from spoons_env._checks import seed_or_random
from spoons_env.batch import queries, starts
from spoons_env.batch.policies.seating import for_each_seat
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy
from spoons_env.game import Game
from spoons_env.messages import brief


def play(
    game: Game,
    players: Policy | str | Sequence[Policy | str],
    seed: int | None = None,
    *,
    mode: str = "sampled",
) -> Game:
    """Play the game to its end, with one policy for all seats or one for each, and return it.

    `seed` fixes the players' random choices. If a policy fails, the game is left as it was.
    A game without `names` takes the players'.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {brief(game)}.")
    lineup = for_each_seat("players", players, game.rules.num_players)
    runner = Runner(1, {}, rules=game.rules, players=lineup, mode=mode, records=True)
    starts.seed_games(runner, seed_or_random(seed))
    if not game.is_over:
        start = game.clone()
        starts.start_from(runner, runner.rulebook.checked_starts(start))
        end = queries.copy_game(runner, 0)
        for seat, action in end._moves[start._moves_made :]:
            game.apply(seat, action)
        game.names = game.names or end.names
    return game
