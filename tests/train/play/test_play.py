import io
import re
import sys

import pexpect
import pytest
from helpers import DATA
from PIL import Image

from spoons_env import Game, Rules, records


def test_a_round_in_a_real_terminal(tmp_path):
    args = ["-m", "training.play", "--rounds", "1", "--seed", "1", "--etiquette"]
    terminal = pexpect.spawn(sys.executable, args, cwd=tmp_path, encoding="utf-8", timeout=200)
    terminal.setwinsize(50, 400)
    terminal.expect_exact("\n> ")
    terminal.sendline("zz")
    terminal.expect("cannot read")
    while True:
        terminal.sendline("hint")
        if terminal.expect([r"champion: (.+?) \d+%", pexpect.EOF]):
            break
        terminal.sendline(re.sub(r"\x1b\[[0-9;]*m", "", terminal.match[1]))
    terminal.close()
    assert terminal.exitstatus == 0
    assert Game.replay(records.load(next(tmp_path.glob("spoons-*.json")))).is_over


@pytest.mark.parametrize("typed", ["", "help\nquit\n"])
def test_leaving_saves_the_record(command, monkeypatch, tmp_path, typed):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    args = ["--against", "expert", "--hint", "expert", "--seed", "0", "--record", "game.json"]
    assert command("play", *args)[0] == 0
    assert 0 in Game.replay(records.load(tmp_path / "game.json")).to_act
    assert "exists already" in command("play", *args)[2]


def test_watching_stepping_through_and_a_gif(command, monkeypatch, tmp_path):
    args = "--watch --against expert eager greedy --rounds 1 --seed 0 --record game.json"
    assert "wins the match" in command("play", *args.split())[1]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nhelp\n3\nend\n"))
    out = command("play", "--replay", "game.json")[1]
    assert out.count("Pile:") == 4 and "wins the match" in out
    assert out.count("Enter shows") == 2 and "gets spoon" in out
    assert command("play", "--replay", DATA / "records/set-up.json", "--gif", "g.gif")[0] == 0
    assert Image.open(tmp_path / "g.gif").n_frames > 3


def test_the_rules_go_into_the_record(command, tmp_path):
    args = "--watch --opponents eager --rules max_rounds=1 reshuffle=false num_players=3"
    assert command("play", *args.split(), "--record", "game.json")[0] == 0
    game = Game.replay(records.load(tmp_path / "game.json"))
    assert game.is_over and game.rules == Rules(3, reshuffle=False, max_rounds=1)


def test_a_terminal_without_the_suits_signs_gets_their_letters(command, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdin", io.StringIO("end\n"))
    monkeypatch.setattr(sys, "stdout", screen)
    _, _, err = command("play", "--replay", DATA / "records/set-up.json", "--record", "new.json")
    shown = screen.buffer.getvalue().decode("cp1252")
    assert re.search(r"Pile: \w+[CDHS]", shown) and "?" not in shown and "\\u" not in shown
    assert "--record is ignored" in err


def test_a_policy_that_cannot_be_copied_is_named(command, monkeypatch, tmp_path):
    source = (
        "class Stuck:\n    reset = act = print\n    def __init__(self): self.it = (_ for _ in '')"
    )
    (tmp_path / "stuck.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    status, _, err = command("play", "--watch", "--against", "stuck:Stuck")
    assert status == 2 and "cannot be copied" in err
