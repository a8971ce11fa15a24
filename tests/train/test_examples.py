import re
import runpy
import shlex
import sys

from helpers import ROOT, do, position, run_python

import training
from spoons_env import actions
from training.networks import TOKEN, TOKEN_SIZE, card_tokens


def test_deep_monte_carlo_trains_and_saves_an_agent(command, tmp_path, monkeypatch):
    example = ROOT / "examples/deep_monte_carlo.py"
    done = run_python(example, "--minutes", 0.02, "--matches", 4, cwd=tmp_path)
    assert done.returncode == 0 and "expert: " in done.stdout, done.stderr
    (agent,) = shlex.split(done.stdout.partition("as an agent is")[2].splitlines()[0])
    monkeypatch.syspath_prepend(example.parent)
    status, out, _ = command("evaluate", agent, "--matches", 4, "--rules", "max_rounds=1")
    assert status == 0 and "deep_monte_carlo:DMC@path=seed0.safetensors" in out


def test_the_transformer_trains(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    small = {"steps": 64, "num_envs": 8, "rollout": 32, "threads": 1, "progress": False}
    folder = training.train(network="card_transformer:CardTransformer", out=tmp_path, **small)
    assert training.load(folder).origin.finished


def test_a_cards_token_is_what_the_observation_says_of_it():
    game = do(
        position("7C 3H 3H", "KS 4D", "5C 6C", discard="9D 7H", stock="2S 2D"), "show 7C", "draw"
    )
    tokens = card_tokens(game.view(0).observation[None].copy())
    assert tokens.shape == (1, 52, TOKEN_SIZE)

    def cards_with(name, column=0):
        values = tokens[0, :, TOKEN[name]][:, column].tolist()
        return {actions.describe(card)[5:]: value for card, value in enumerate(values) if value}

    assert cards_with("hand") == {"2S": 1, "3H": 2, "7C": 1} and cards_with("shown_by") == {"7C": 1}
    assert cards_with("pile") == {"7H": 0.5, "9D": 0.5}
    assert [*cards_with("top_rank")] == ["7C", "7D", "7H", "7S"] == [*cards_with("rank_gap", 1)]
    assert (
        [*cards_with("suit_in_force")]
        == [*cards_with("suit_gap", 1)]
        == [f"{r}H" for r in "23456789TJQKA"]
    )


def test_the_small_game_is_solved_both_ways(tmp_path, monkeypatch, capsys):
    flags = [
        "--turns",
        "1",
        "--iterations",
        "4",
        "--steps",
        "2000",
        "--out",
        str(tmp_path / "mini"),
    ]
    monkeypatch.setattr(sys, "argv", ["solve_mini.py", *flags])
    runpy.run_path(str(ROOT / "examples/solve_mini.py"), run_name="__main__")
    found = [float(x) for x in re.findall(r"CFR\+: NashConv ([\d.]+)", capsys.readouterr().out)]
    assert found[-1] < found[0] / 3 and (tmp_path / "mini/nash_conv.png").exists()
