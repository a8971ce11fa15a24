"""`resume.safetensors`: all that a run needs to go on, in one file, so that it is always whole."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from training import checkpoints
from training.learner.progress import COLUMNS
from training.network import Network

FILE = "resume.safetensors"
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass
class RunState:
    network: Network
    snapshots: list[Network]
    moments: dict[str, torch.Tensor]
    """Adam's, as "parameter/moment"."""
    rows: np.ndarray
    """One of `COLUMNS` for each update."""

    @property
    def steps(self) -> int:
        return int(self.rows[-1, 0]) if len(self.rows) else 0

    @property
    def seconds(self) -> float:
        return float(self.rows[-1, 1]) if len(self.rows) else 0.0

    def give_moments(self, optimizer: torch.optim.Optimizer) -> None:
        for name, parameter in self.network.named_parameters():
            if f"{name}/step" in self.moments:
                optimizer.state[parameter] = {
                    key: self.moments[f"{name}/{key}"].to(parameter.device) for key in _MOMENTS
                }

    def take_moments(self, optimizer: torch.optim.Optimizer) -> None:
        self.moments = {
            f"{name}/{key}": value
            for name, parameter in self.network.named_parameters()
            for key, value in optimizer.state.get(parameter, {}).items()
        }

    def save(self, folder: Path) -> None:
        parts = {"network": self.network.state_dict(), "adam": self.moments}
        parts |= {f"snapshot{i}": net.state_dict() for i, net in enumerate(self.snapshots)}
        tensors = {f"{part}/{k}": v for part, named in parts.items() for k, v in named.items()}
        checkpoints.write_tensors(folder / FILE, tensors | {"progress": torch.tensor(self.rows)})

    @classmethod
    def load(cls, folder: Path, snapshots: int) -> "RunState":
        path, spec = folder / FILE, checkpoints.read_spec(folder)
        if not path.exists():
            raise ValueError(f"{folder} has no {FILE}. Start a new run from it with --init.")
        tensors = checkpoints.read_tensors(path)

        def part(name: str) -> dict[str, torch.Tensor]:
            return {k.partition("/")[2]: v for k, v in tensors.items() if k.startswith(f"{name}/")}

        network, *past = (
            checkpoints.checked_network(spec, part(name), path)
            for name in ("network", *(f"snapshot{i}" for i in range(snapshots)))
        )
        rows, moments = tensors.get("progress", torch.zeros(0)), part("adam")
        expected = {
            f"{name}/{key}": (torch.float32, () if key == "step" else parameter.shape)
            for name, parameter in network.named_parameters()
            for key in _MOMENTS
            if any(f"{name}/{other}" in moments for other in _MOMENTS)
        }
        sound = rows.shape[1:] == (len(COLUMNS),) and rows.isfinite().all() and (rows >= 0).all()
        if not sound or {k: (v.dtype, v.shape) for k, v in moments.items()} != expected:
            raise ValueError(f"{path} is damaged. Start a new run from {folder} with --init.")
        return cls(network, past, moments, rows.double().numpy())
