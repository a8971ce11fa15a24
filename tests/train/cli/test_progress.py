import json
import types

import pytest

from training._common import progress


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "time", types.SimpleNamespace(monotonic=lambda: now[0]))
    return now


def test_a_log_gets_an_occasional_line_with_the_time_left(clock, capsys):
    with progress.Bar("Working", 0.25) as bar:
        for _ in range(40):
            clock[0] += 1
            bar.advance(1 / 64)
    assert capsys.readouterr() == ("", "Working 58%: 00:21, 00:27 left\n")


def test_two_pieces_that_end_together_do_not_pass_for_the_pace(clock, capsys):
    with progress.Bar("Working") as bar:
        for clock[0] in (300, 301, 600):
            bar.advance(1 / 8)
    assert capsys.readouterr().err == "Working 38%: 10:00, 12:30 left\n"


@pytest.mark.parametrize(
    ("name", "flags", "last"),
    [
        ("evaluate", "greedy eager --players 3 5 --matches 30", "Evaluating 100%"),
        ("tournament", "greedy eager --matches 8 --players 3 4", "Playing 100%"),
        ("suite", "greedy --sets 2", "Scoring 100%"),
        (
            "play",
            "--watch --against greedy --rules max_turns=4 max_rounds=1 --gif a.gif",
            "Drawing 100%",
        ),
    ],
)
def test_long_work_counts_up_to_all_of_it(name, flags, last, command, monkeypatch):
    ticks = iter(2.0**n for n in range(999))
    monkeypatch.setattr(progress, "time", types.SimpleNamespace(monotonic=lambda: next(ticks)))
    monkeypatch.setattr(progress, "_SECONDS_A_LINE", 0)
    status, out, err = command(name, *flags.split())
    assert status == 0 and " left" not in out.replace("spoons left", "") and "\r" not in err
    assert [line for line in err.splitlines() if line.endswith(" left")][-1].startswith(last)


@pytest.mark.parametrize(
    ("name", "flags"), [("evaluate", "--matches 4"), ("suite", "--tasks round --sets 1")]
)
def test_ctrl_c_reports_the_rows_that_were_finished(name, flags, command, tmp_path, monkeypatch):
    code = "class Stop:\n    def act(self, view, rng):\n        raise KeyboardInterrupt\n"
    (tmp_path / "stopper.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    status, out, err = command(name, "greedy", "stopper:Stop", "eager", "--json", *flags.split())
    assert status == 130 and "Only the finished rows" in err
    assert [row["agent"] for row in json.loads(out)["results"]] == ["greedy"]
