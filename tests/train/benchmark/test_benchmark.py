import json
import time

import pytest
from helpers import ROOT

from training.benchmark import __main__ as benchmark
from training.benchmark import learners, worker


def test_ratios_come_from_the_same_turn(monkeypatch):
    clock, costs = [0.0], iter([0, 0, 2, 1, 20, 10, 6, 2])  # a warm-up, then three turns

    def work():
        clock[0] += next(costs)
        return 60

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    works = {"peer": (work, ""), "ours": (work, "peer")}
    peer, ours = benchmark.interleave(works, benchmark.Benchmark(repeats=3, seconds=0))
    assert (peer["per_second"], ours["ratio"], ours["ratio_range"]) == (10, 2, [2, 3])


def test_the_command_measures_us_and_the_peers(command):
    args = "--parts peers threads --repeats 1 --seconds 0 --json"
    report = json.loads(command("benchmark", *args.split())[1])
    assert len(report["results"]) == 16 and report["state_bytes"] <= 2048
    assert {row["beside"] for row in report["results"]} - {None} <= {
        r["work"] for r in report["results"]
    }


def test_the_stock_learner_runs_our_network(monkeypatch):
    small = learners.SETTINGS | {"num_envs": 4, "rollout": 64, "minibatch": 32}
    monkeypatch.setattr(learners, "SETTINGS", small)
    assert learners.stock()() == learners.rollouts(learners.our_model())() == 64


@pytest.mark.slow
def test_another_build_is_timed_in_its_own_process(command, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "STEPPING", {"AEC loop, every seat": None})
    (tmp_path / "other").symlink_to(ROOT)
    args = "--parts builds --beside other --repeats 1 --seconds 0 --json"
    theirs, ours = json.loads(command("benchmark", *args.split())[1])["results"]
    assert ours["ratio"] == ours["per_second"] / theirs["per_second"]
    assert "need --beside" in command("benchmark", "--parts", "builds")[2]
