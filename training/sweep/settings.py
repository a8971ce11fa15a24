"""The flags of `python -m training.sweep`."""

from dataclasses import dataclass
from pathlib import Path

from training._common.checks import MAX_MATCHES, PLAYERS, within
from training._common.flags import Flags


@dataclass(frozen=True)
class Sweep(Flags):
    """Train each setting from several seeds, stop poor settings early, and compare the rest."""

    vary: tuple[str, ...] = ()
    """Flags of training.ppo, as learning-rate=1e-4:1e-2:log, gae-lambda=0:1 or epochs=1,2."""
    trials: int = within(8, 1, 10**5)
    """Settings to try; fewer if the choices in --vary allow no more."""
    seeds: int = within(3, 1, 100)
    """Runs of each setting."""
    steps: int = 4_000_000
    """Learner decisions in each run."""
    stages: int = within(4, 1, 100)
    """Times that a setting is evaluated; it may be stopped after stages 1, 2, 4, 8 and so on."""
    players: int = within(4, *PLAYERS)
    """The table's size."""
    against: str = "expert"
    """The opponent, in training and in evaluation. Also --opponents."""
    network: str = "moves"
    """The network, named as for training.ppo, unless --vary names others."""
    rules: tuple[str, ...] = ()
    """Fields of Rules, as in max_rounds=1 reshuffle=false."""
    etiquette: bool = False
    """Make calls and razzes the players' own actions."""
    matches: int = within(4000, 1, MAX_MATCHES)
    """Matches in each evaluation of a run."""
    seed: int = within(0, 0, 2**32 - 1)
    """For the search, and the first of the runs' seeds."""
    out: Path | None = None
    """The study's folder. If it holds this very study, that goes on. On a cluster, every node
    must be able to write to it."""
    resume: Path | None = None
    """Go on with the study in this folder, under its own settings."""
    ray: str = "local"
    """A Ray cluster's address; by default one is started on this machine."""
    json: bool = False
    """Print one JSON object in place of the table."""
