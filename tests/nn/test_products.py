import pytest
import torch
from torch import nn

from storyend.nn.products import PackedLinear

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")


@pytest.mark.parametrize("shape", [(40,), (5, 40), (2, 3, 40), (7, 3, 40), (601, 40), (1, 0, 40)])
@torch.no_grad()
def test_a_packed_matrix_gives_the_plain_product(shape):
    torch.manual_seed(0)
    plain, inputs = nn.Linear(40, 70), torch.randn(shape)
    torch.testing.assert_close(PackedLinear(plain.weight, plain.bias)(inputs), plain(inputs))


def test_a_thousand_batch_sizes_need_few_kernels_and_little_padding(monkeypatch):
    packed, product, met = PackedLinear(torch.randn(4, 4), None), torch.ops.mkldnn._linear_pointwise, []
    monkeypatch.setattr(
        torch.ops.mkldnn, "_linear_pointwise", lambda rows, *rest: met.append(len(rows)) or product(rows, *rest)
    )
    for count in range(1, 1001):
        packed(torch.zeros(count, 4))
        assert count <= met[-1] <= 1.25 * count
    assert len(set(met)) <= 40
