import torch

from tools.benchmarks.precision import emulated_bf16


def test_the_benchmark_s_emulated_products_and_their_gradients_are_pytorch_s_in_bf16():
    def products():
        given = torch.randn(3, 64, 64, generator=torch.Generator().manual_seed(0), requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16):
            product = torch.nn.functional.linear(given[0], given[1]) @ given[2]
        return product, *torch.autograd.grad(product, given, product)

    with emulated_bf16():
        emulated = products()
    for found, expected in zip(emulated, products(), strict=True):
        assert found.dtype == expected.dtype
        assert (found == expected).float().mean() > 0.95
