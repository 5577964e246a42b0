"""Fit the network's weights to patches of the examples."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ...progress import Progress
from .network import UNet
from .patches import Patches

_INNER_RATE, _OUTER_RATE = 0.022, 0.01
# The rates rise over so many steps, and fall to 0 over this share of all.
_WARM_UP, _COOL_DOWN = 20, 0.7
_STEPS_PER_REPORT = 20


def train(network: UNet, patches: Patches, steps: int, progress: Progress) -> None:
    """Take a fixed number of steps on the cross-entropy of the known pixels.

    The inner filters follow Muon (Jordan et al. 2024), and the other parameters AdamW.
    """
    _, *inner, _ = (values for values in network.parameters() if values.ndim == 4)
    outer = [values for values in network.parameters() if all(values is not x for x in inner)]
    matrices = [_matrix(values.detach()) for values in inner]
    optimizers = (
        torch.optim.Muon(matrices, _INNER_RATE, momentum=0.9, ns_steps=3),
        torch.optim.AdamW(outer, _OUTER_RATE, (0.9, 0.99), fused=True),
    )

    def rate(step: int) -> float:
        return min((step + 1) / _WARM_UP, 1, (1 - step / steps) / _COOL_DOWN)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimizers]
    # Where the processor has bfloat16, it saves 40% of the time. Elsewhere it is slower.
    quick = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    for step in range(steps):
        if step % _STEPS_PER_REPORT == 0:
            progress("Learning", step / steps)
        inputs, targets, weights = patches.batch()
        with torch.autocast("cpu", enabled=quick):
            logits = network(inputs)
        loss = functional.binary_cross_entropy_with_logits(
            logits.float(), targets, weights, reduction="sum"
        )
        (loss / weights.sum().clamp(min=1)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        for matrix, values in zip(matrices, inner, strict=True):
            assert values.grad is not None
            matrix.grad = _matrix(values.grad)
        with nullcontext() if quick else _InFloat32():
            for optimizer, schedule in zip(optimizers, schedules, strict=True):
                optimizer.step()
                schedule.step()
        network.zero_grad()


class _InFloat32(TorchFunctionMode):
    """Keep Muon from converting to bfloat16: emulated, that takes as long as the rest of a step."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (Tensor.clone if func is Tensor.bfloat16 else func)(*args, **kwargs or {})


def _matrix(filters: Tensor) -> Tensor:
    """View a layer's filters as the rows of a matrix, since Muon takes nothing else."""
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)
