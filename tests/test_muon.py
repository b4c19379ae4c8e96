import pytest
import torch

from mmbanks.engine.optim import build_muon


def test_muon_takes_wide_weights_and_adamw_the_rest():
    wide, narrow = torch.nn.Conv2d(8, 32, 2, bias=False), torch.nn.Conv2d(64, 8, 1, bias=False)
    weights = [wide.weight, narrow.weight]
    for weight in weights:
        weight.data.zero_()
        weight.grad = torch.randn_like(weight)
    build_muon([dict(params=[weight]) for weight in weights], lr=0.1).step()
    torch.testing.assert_close(
        narrow.weight.data, -0.1 * narrow.weight.grad.sign(), atol=1e-3, rtol=0
    )
    left, _, right = torch.linalg.svd(wide.weight.grad.flatten(1))
    similarity = torch.cosine_similarity(wide.weight.flatten(), -(left @ right).flatten(), dim=0)
    assert similarity > 0.95 and wide.weight.std().item() == pytest.approx(0.2 * 0.1, rel=0.2)


@pytest.mark.parametrize('is_fast', [True, False])
def test_muon_uses_bfloat16_only_where_that_is_fast(is_fast, monkeypatch):
    monkeypatch.setattr('mmbanks.networks.precision.CPU_HAS_BFLOAT16', is_fast)
    weight = torch.zeros(25, 25, requires_grad=True)
    weight.grad = torch.randn(25, 25)
    build_muon([weight], lr=1.0).step()  # the update's scale is 0.2 x 5
    assert weight.any() and torch.allclose(weight, weight.bfloat16().float()) == is_fast
