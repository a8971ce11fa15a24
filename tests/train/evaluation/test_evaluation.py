"""`evaluate`, from Python and as a command."""

import csv
import json
import shutil
import sys
import threading
from dataclasses import asdict

import numpy as np
import pytest
import torch
from helpers import DATA, needs_unix

from spoons_env import Rules, actions, bots
from spoons_env.events import Kind
from training.evaluation import evaluate, play

POLICIES = """
class Lowest:
    def act(self, view, rng):
        print("thinking")
        return view.legal_actions[0]

class Fussy:
    def __init__(self, highest=False, label: str = "", scale: float = 1.0):
        self.highest, self.label, self.scale = highest, label, scale

    def act(self, view, rng):
        return view.legal_actions[-self.highest]

class Quitter:
    def act(self, view, rng):
        raise SystemExit(0)

class Cheat:
    def act(self, view, rng):
        return 128
"""


@pytest.fixture
def policies(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(POLICIES)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("mine", None)


def test_an_agent_against_itself_gets_exactly_its_share_of_everything():
    result = evaluate("expert", "expert", players=5, matches=98)
    assert (result.matches, result.win_rate) == (100, pytest.approx(1 / 5))
    assert (result.races_lost, result.fair_shares) == pytest.approx((1 / 5, 1))
    assert result.win_rate_ci[0] < 1 / 5 < result.win_rate_ci[1]


def test_every_match_is_counted_however_long():
    result = evaluate("random", "random", matches=40, max_turns=7, max_rounds=2, target_score=9999)
    assert (result.matches, result.rounds, result.blocked_rounds) == (40, 80, 1)


@pytest.mark.parametrize("agent", ["eager", "baseline"])
def test_results_depend_on_the_seed_alone(agent, monkeypatch):
    def outcome(seed=3, threads=1):
        return evaluate(agent, matches=96, seed=seed, threads=threads, max_rounds=2)

    whole = outcome()
    monkeypatch.setattr(play, "SHARD_MATCHES", 20)
    assert outcome() == outcome(threads=3) == whole
    assert outcome(seed=4).points_per_round != whole.points_per_round


def test_a_recurrent_policy_reads_the_history_and_is_cleared_between_matches():
    class Recurrent:
        """A GRU over new events. It also counts them, so that a stale state would show."""

        history, cell, head = 200, torch.nn.GRUCell(4, 8), torch.nn.Linear(8, actions.NUM_ACTIONS)

        def __init__(self):
            self.memory, self.cleared = {}, 0

        @torch.no_grad()
        def probabilities(self, choices):
            for slot, first, events, total in zip(
                choices.slot, choices.first, choices.history, choices.history_total, strict=True
            ):
                state, read = (torch.zeros(8), 0) if first else self.memory[slot]
                assert total >= read and (not first or events[-total, 1] == Kind.ROUND_START)
                for event in events[len(events) - (total - read) :]:
                    state = self.cell(torch.tensor(event) / 20, state)
                self.memory[slot] = state, total
                self.cleared += first
            states = torch.stack([self.memory[slot][0] for slot in choices.slot])
            return self.head(states).softmax(1).numpy()

    policy = Recurrent()
    results = [evaluate(policy, "random", matches=8, max_rounds=1, max_turns=60) for _ in range(2)]
    assert results[0] == results[1] and policy.cleared == 16


def test_the_command_compares_agents_as_json_csv_and_a_plot(command, policies, tmp_path):
    options = "--against random greedy --players 3 --matches 12 --csv r.csv --plot r.png"
    status, out, _ = command("evaluate", "expert", "mine:Lowest", *options.split(), "--json")
    report = json.loads(out)
    first, _, third, _ = report["results"]
    assert (status, third["agent"], third["against"], third["mode"]) == (
        0,
        "mine:Lowest",
        "random",
        "sampled",
    )
    assert report["differences"][0]["difference"] == first["win_rate"] - third["win_rate"]
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert len(rows) == 4 + 2 and float(rows[0]["win_rate_ci_low"]) == first["win_rate_ci"][0]
    assert (tmp_path / "r.png").stat().st_size > 5000


@needs_unix
def test_an_agents_name_stays_text_and_the_mode_is_printed(command, tmp_path):
    name = r"=[bold]$\x$" + "\x1b[2J"
    (tmp_path / name).symlink_to(bots.SHIPPED["baseline"])
    options = "--matches 4 --mode greedy --csv r.csv --plot r.png"
    status, out, _ = command("evaluate", name, *options.split())
    assert status == 0 and r"=[bold]$\x$\x1b[2J" in out and "greedy play" in out
    assert ",'=[bold]" in (tmp_path / "r.csv").read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("exprt", "Did you mean 'expert'"),
        ("expert --players 9", "from 3 to 8"),
        ("expert --matches 0", "matches"),
        ("expert@slip=lots", "give slip a number"),
        ("mine:Quitter", "raised SystemExit"),
        ("expert --csv a.png --plot ./a.png", "both name"),
        ("baseline baseline --across-seeds", "two or more seeds of the same settings"),
        ("champion@heat=1", "It takes temperature"),
        ("champion@temperature=0", "from 0.001 to 100"),
        ("mine:Fussy@higest=true", "Did you mean 'highest'"),
        ("mine:Fussy@scale=big", "must be a valid number"),
        ("expert --rules max_round=1", "Did you mean 'max_rounds'"),
        ("expert --rules max_rounds", "key=value"),
        ("expert --rules max_rounds=0", "max_rounds must be"),
        ("expert --rules num_players=5 --players 4", "disagree"),
        ("expert --against eager greedy --mixed --players 4", "one for each other seat"),
        ("expert --mixed --against" + " eager" * 8, "With --mixed, the number of --against"),
        ("expert --csv nowhere/r.csv", "--csv cannot write"),
        ("mine:Missing", "module:Class"),
        ("sb3:mine.py", "not a MaskablePPO model"),
        (".", "no config.json"),
        ("mine:Cheat --seed 7", "Evaluation seed: 7"),
        ("expert --ray nonsense", "No Ray cluster"),
    ],
)
def test_a_mistake_gets_one_message(command, policies, args, message):
    status, out, err = command("evaluate", *args.split())
    assert (status, out) == (2, "") and message in err and err.count("Error:") == 1


@pytest.mark.parametrize("name", ["evaluate", "tournament"])
def test_results_record_every_rule(command, tmp_path, name):
    rules = "--rules max-rounds=1 RESHUFFLE=False num_players=3 --matches 12 --csv r.csv --json"
    status, out, err = command(name, "baseline", "eager", *rules.split())
    expected = asdict(Rules(3, reshuffle=False, max_rounds=1))
    assert status == 0 and [row["rules"] for row in json.loads(out)["results"]] == [expected] * 2
    assert err.count("baseline cannot see reshuffle=False:") == 1
    assert "rules_max_rounds" in (tmp_path / "r.csv").read_text()


def test_a_mixed_table_seats_its_agents_clockwise_from_the_contender(command):
    class Watcher:
        def __init__(self):
            self.seats = {}

        def probabilities(self, choices):
            self.seats |= {slot // 3: slot % 3 for slot in choices.slot}
            return choices.action_mask

    table = [Watcher() for _ in range(3)]
    result = evaluate(table[0], against=table[1:], matches=6, max_turns=40, max_rounds=1)
    assert (result.players, result.against) == (3, "Watcher + Watcher")
    seats = np.array([[each.seats[game] for game in range(6)] for each in table])
    assert ((seats - seats[0]) % 3 == [[0], [1], [2]]).all()
    table = "--opponents", "greedy", "eager", "--mixed"
    out = command("evaluate", "expert", *table, "--matches", 6, "--json")[1]
    (row,) = json.loads(out)["results"]
    assert row["win_rate"] == evaluate("expert", ["greedy", "eager"], matches=6).win_rate


def test_a_pool_is_an_opponent_between_its_members():
    pool = bots.Pool({"expert": 1, "eager": 1})
    hard, mixed, easy = (evaluate("expert", b, matches=1200) for b in ("expert", pool, "eager"))
    assert hard.win_rate_ci[1] < mixed.win_rate < easy.win_rate_ci[0]


@pytest.mark.parametrize("safe", [False, True])
def test_only_a_thread_safe_policy_leaves_the_main_thread(safe, monkeypatch):
    threads = set()

    class Even:
        thread_safe = safe

        def probabilities(self, choices):
            threads.add(threading.current_thread())
            return choices.action_mask

    monkeypatch.setattr(play, "SHARD_MATCHES", 8)
    options = {"matches": 32, "max_rounds": 1, "max_turns": 20}
    spread = evaluate(Even(), threads=2, **options)
    assert (threading.main_thread() not in threads) == safe
    assert spread == evaluate(Even(), threads=1, **options)


def test_a_result_says_how_its_checkpoints_were_trained(command, tmp_path):
    for name, run in (("a", "run-format-1"), ("b", "run-format-2")):
        shutil.copytree(DATA / run, tmp_path / name)
    args = "a b --against baseline --etiquette --rules max_rounds=1 max_turns=9"
    _, out, err = command("evaluate", *args.split(), "--matches", 4, "--json")
    report = json.loads(out)
    trained = [(row["agent"], row["steps"], row["finished"]) for row in report["results"]]
    assert trained == [("a", 3025, True), ("b", 116, False)]
    assert report["results"][0]["against_checkpoints"] == {
        "baseline": {"steps": 30_000_255, "finished": True}
    }
    for warning in (
        "b has not finished training",
        "baseline was trained without etiquette",
        "a was not trained at tables of 4",
    ):
        assert warning in err
