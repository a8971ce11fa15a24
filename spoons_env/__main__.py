"""The installed command `spoons`, with a word for each `python -m training.…`.

It lives here because a user's project may have a `training` of its own, which would hide ours.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

from spoons_env import __version__
from spoons_env.messages import brief, suggestion

COMMANDS = {
    "ppo": "Train a network",
    "suite": "Score agents on the benchmark's tasks, or on your own",
    "evaluate": "Play agents against any opponents",
    "tournament": "Rate agents at mixed tables",
    "exploit": "Train a best response to an agent",
    "curves": "Draw runs' learning curves",
    "sweep": "Search over settings and seeds",
    "play": "Play, watch or replay a match",
    "people": "Score the records of people's matches",
    "benchmark": "Measure speed",
}


def _import_our_training() -> None:
    path = Path(__file__).parents[1] / "training" / "__init__.py"
    spec = importlib.util.spec_from_file_location("training", path)
    assert spec and spec.loader
    sys.modules["training"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def main() -> None:
    word = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if word in ("-h", "--help"):
        lines = (f"  {name:12}{meaning}" for name, meaning in COMMANDS.items())
        print("usage: spoons COMMAND [--help]\n", *lines, sep="\n")
    elif word == "--version":
        print(f"Spoons {__version__}")
    elif word in COMMANDS:
        _import_our_training()
        importlib.import_module("training._common.messages").through_spoons.set(True)
        del sys.argv[1]
        runpy.run_module(f"training.{word}", run_name="__main__", alter_sys=True)
    else:
        hint = suggestion(word, COMMANDS)
        print(f"Error: {brief(word)} is not a command.{hint} See spoons --help.", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
