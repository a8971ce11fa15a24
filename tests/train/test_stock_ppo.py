import pytest
import torch
from sb3_contrib import MaskablePPO

import training
from tools.stock_ppo import CompiledPPO


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


@pytest.mark.slow
def test_the_compiled_update_is_the_library_s_own_before_and_after_a_save(tmp_path):
    def learned(kind):
        model = kind("MlpPolicy", training.SpoonsVecEnv(16), n_steps=32, seed=0, device="cpu")
        found = [weights(model), weights(model.learn(1024))]
        model.save(path := tmp_path / f"{kind.__name__}.zip")
        model = kind.load(path, training.SpoonsVecEnv(16), "cpu", seed=1)
        return [*found, weights(model.learn(512, reset_num_timesteps=False))]

    stock, compiled = torch.stack(learned(MaskablePPO)), torch.stack(learned(CompiledPPO))
    assert (stock.diff(dim=0).abs().amax(1) > 0.01).all()
    torch.testing.assert_close(compiled, stock, rtol=0, atol=1e-5)
