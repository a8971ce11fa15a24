import os
import runpy
import shutil
import signal
import sys
import warnings

import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="Let the tests see CUDA's GPUs.")


def pytest_configure(config):
    """A run takes a GPU by default, and many tests compare bytes that only a CPU repeats."""
    if not config.getoption("--gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    from playwright.sync_api import sync_playwright

    names = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox",)}
    if not (found := next(filter(None, map(shutil.which, names[request.param])), None)):
        pytest.skip(f"needs {request.param} on the PATH")
    with sync_playwright() as playwright:
        if request.param == "firefox":  # an unpatched one, which is driven by WebDriver BiDi
            # Back loads the page again, which is the harder case, and the one that can be awaited.
            prefs = {"browser.sessionhistory.max_total_viewers": 0}
            yield playwright.firefox.launch(
                executable_path=found, channel="moz-firefox", firefox_user_prefs=prefs
            )
        else:
            offline = ["background-networking", "component-update", "sync", "quic"]
            args = [f"--disable-{each}" for each in offline]
            yield playwright.chromium.launch(executable_path=found, args=args)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `python -m training.NAME` in this process, in an empty folder: (status, out, err)."""
    monkeypatch.chdir(tmp_path)

    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        status = 0
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*found in sys.modules")
                runpy.run_module(f"training.{name}", run_name="__main__", alter_sys=True)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def parsed(command, monkeypatch):
    """The options that a command would run with, by name."""
    from training import _cli

    def parse(name, *args):
        given, real = [], _cli.command

        def keeping_the_options(kind, _main, *rest, **keywords):
            real(kind, given.append, *rest, **keywords)

        with monkeypatch.context() as patch:
            patch.setattr(_cli, "command", keeping_the_options)
            status, _, err = command(name, *args)
        assert status == 0, err
        return vars(given[0])

    return parse


@pytest.fixture(scope="session")
def round_run(tmp_path_factory):
    """A tiny `mlp`, trained for 64 steps on the task `round`. Do not change it."""
    from learners import TINY_MLP

    import training

    return training.train(**TINY_MLP, task="round", out=tmp_path_factory.mktemp("runs") / "round")


@pytest.fixture
def run(round_run, tmp_path):
    """A copy of it."""
    return shutil.copytree(round_run, tmp_path / "run")
