"""Train through an RMSNorm whose forward and backward passes are both schedc kernels.

python examples/torch_rmsnorm.py
"""

from __future__ import annotations

import torch

from schedc import jit
from schedc.torch import custom_op

EPSILON = 1e-5


@jit(outputs="y", batch="rows")
def forward(rows: natural, n: size, x: R[rows, n], w: R[n], y: R[rows, n]):
    for r in range(rows):
        squares: f32 = 0.0
        for i in range(n):
            squares += f32(x[r, i]) ** 2
        scale = rsqrt(squares / f32(n) + EPSILON)
        for i in range(n):
            y[r, i] = f32(x[r, i]) * scale * f32(w[i])


@jit(outputs=("dx", "dw"), batch="rows")
def backward(
    rows: natural, n: size, dy: R[rows, n], x: R[rows, n], w: R[n], dx: R[rows, n], dw: f32[n]
):
    """`dw` is summed over the rows, so it stays in f32. An output starts as zero."""
    for r in range(rows):
        squares: f32 = 0.0
        along: f32 = 0.0
        for i in range(n):
            squares += f32(x[r, i]) ** 2
            along += f32(dy[r, i]) * f32(w[i]) * f32(x[r, i])
        scale = rsqrt(squares / f32(n) + EPSILON)
        pull = along * scale * scale / f32(n)
        for i in range(n):
            dx[r, i] = (f32(dy[r, i]) * f32(w[i]) - f32(x[r, i]) * pull) * scale
            dw[i] += f32(dy[r, i]) * f32(x[r, i]) * scale


rmsnorm = custom_op("schedc_examples::rmsnorm", forward)
rmsnorm_backward = custom_op("schedc_examples::rmsnorm_backward", backward)


def save_inputs(ctx, inputs, output):
    ctx.save_for_backward(*inputs)


def gradients(ctx, dy):
    x, w = ctx.saved_tensors
    dx, dw = rmsnorm_backward(dy, x, w)
    return dx, dw.to(w.dtype)


rmsnorm.register_autograd(gradients, setup_context=save_inputs)


class RMSNorm(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(width))

    def forward(self, x):
        return rmsnorm(x, self.weight)


def train(make_norm, steps=100, width=48):
    """The loss at each step, as a small network learns a random function."""
    torch.manual_seed(0)
    layers = torch.nn.Linear(8, width), make_norm(width), torch.nn.GELU(), torch.nn.Linear(width, 1)
    model, x = torch.nn.Sequential(*layers), torch.randn(16, 10, 8)
    wanted = x[..., :1].sin() * x[..., 1:2]
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9), []
    for _ in range(steps):
        loss = torch.nn.functional.mse_loss(model(x), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def pytorchs_own(width):
    return torch.nn.RMSNorm(width, EPSILON)


if __name__ == "__main__":
    print("step  schedc   PyTorch")
    for step, losses in list(enumerate(zip(train(RMSNorm), train(pytorchs_own))))[::11]:
        print(f"{step:4}  {losses[0]:.5f}  {losses[1]:.5f}")
