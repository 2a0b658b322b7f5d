"""Runs a Triton kernel as gfx942's machine code with no GPU, and then one that lacks a mask."""

import kernwright
import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def square(
    x: tl.tensor, y: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr, MASK_STORE: tl.constexpr
) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + offsets, offsets < n, 0.0)
    result = value * value
    if MASK_STORE:
        tl.store(y + offsets, result, offsets < n)
    else:
        tl.store(y + offsets, result)


def main() -> None:
    x = torch.randn(1000)
    y = torch.empty_like(x)
    with kernwright.emulate("gfx942") as emulation:
        square[4,](x, y, 1000, BLOCK=256, MASK_STORE=True)
        torch.testing.assert_close(y, x * x)
        print(f"{emulation.launches[0].instructions_run} instructions gave PyTorch's answer")
        try:
            square[4,](x, y, 1000, BLOCK=256, MASK_STORE=False)
        except kernwright.KernelError as error:
            print(error)


if __name__ == "__main__":
    main()
