"""Lets code that asks PyTorch for "cuda" run on CPU tensors.

    x = torch.randn(8, device="cuda")    a CPU tensor, whose `is_cuda` is true

PyTorch's own modules still get the true answers. They would otherwise go on to call a GPU's
runtime: an optimizer that sees `is_available()` asks next whether a stream is being captured.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

import torch

from kernwright._triton.device import MAX_WORKGROUP_SIZE, Device
from kernwright._triton.patching import patch

_RUNS_BACKWARD = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_redispatch = getattr(torch.overrides, "redispatch_function", None)  # Older versions lack it.


def _names_gpu(device: object) -> bool:
    if isinstance(device, str):
        return device.partition(":")[0] == "cuda"
    if isinstance(device, torch.device):
        return device.type == "cuda"
    return isinstance(device, int) and not isinstance(device, bool)


class _CudaOnCpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(
        self,
        func: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        named = dict(kwargs or {})
        # A move between host and GPU makes a copy, and tests keep their inputs that way.
        if func in (torch.Tensor.cuda, torch.Tensor.cpu, torch.Tensor.pin_memory):
            return args[0].clone(memory_format=named.get("memory_format", torch.preserve_format))
        if func is torch.Tensor.to and len(args) > 1 and _names_gpu(args[1]):
            return _copy_to_cpu(args[0], *args[2:], **named)
        if func is torch.Tensor.to and _names_gpu(named.get("device")):
            del named["device"]
            return _copy_to_cpu(*args, **named)

        if func is torch.device and args and _names_gpu(args[0]):
            return torch.device("cpu")
        if _names_gpu(named.get("device")):
            named["device"] = "cpu"
        if named.get("pin_memory"):
            named["pin_memory"] = False
        if func in _RUNS_BACKWARD and _redispatch is not None:
            # A mode is off within its own handler, but a custom `backward` needs it too.
            with self:
                return _redispatch(func, types, tuple(args), named)
        return func(*args, **named)


def _copy_to_cpu(tensor: torch.Tensor, /, *args: Any, **named: Any) -> torch.Tensor:
    moved: torch.Tensor = tensor.to("cpu", *args, **named)
    return moved.clone() if moved is tensor else moved


def _outside_torch(
    stack: ExitStack, ours: Callable[..., Any], original: Callable[..., Any]
) -> Callable[..., Any]:
    """A module that is imported in the block may keep the result, so it yields afterwards."""
    original = getattr(original, "_kernwright_original", original)  # In a nested block.
    has_ended = threading.Event()
    stack.callback(has_ended.set)

    @functools.wraps(original)
    def choose(*args: Any, **named: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if has_ended.is_set() or caller.partition(".")[0] == "torch":
            return original(*args, **named)
        return ours(*args, **named)

    vars(choose)["_kernwright_original"] = original
    return choose


def _select_no_device(context: Any, device: object) -> None:
    """In place of the constructor of `torch.cuda.device`, which does nothing for this index."""
    context.idx = -1
    context.prev_idx = -1


def _properties(device: Device) -> SimpleNamespace:
    major, minor = device.capability
    return SimpleNamespace(
        name=device.name,
        gcnArchName=device.architecture,
        major=major,
        minor=minor,
        warp_size=device.wave_size,
        total_memory=device.memory_bytes,
        multi_processor_count=device.multiprocessor_count,
        max_threads_per_block=MAX_WORKGROUP_SIZE,
        max_threads_per_multi_processor=device.threads_per_multiprocessor,
        regs_per_multiprocessor=device.registers_per_multiprocessor,
        shared_memory_per_block=device.lds_bytes_per_workgroup,
    )


def _answering(answer: object) -> Callable[..., object]:
    return lambda *args, **named: answer


def install(stack: ExitStack, device: Device) -> None:
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "device_count": 1,
        "current_device": 0,
        "set_device": None,
        "synchronize": None,
        "get_device_name": device.name,
        "get_device_capability": device.capability,
        "get_device_properties": _properties(device),
    }
    for name, answer in answers.items():
        original = getattr(torch.cuda, name)
        patch(stack, torch.cuda, name, _outside_torch(stack, _answering(answer), original))
    patch(stack, torch.cuda.device, "__init__", _select_no_device)

    true_is_cuda = vars(torch._C.TensorBase)["is_cuda"].__get__
    is_cuda = _outside_torch(
        stack, lambda tensor: tensor.is_cpu or true_is_cuda(tensor), true_is_cuda
    )
    patch(stack, torch.Tensor, "is_cuda", property(is_cuda))

    set_default_device = torch.set_default_device

    def set_default_to_cpu(device: Any) -> None:
        set_default_device(None if _names_gpu(device) else device)

    redirected = _outside_torch(stack, set_default_to_cpu, set_default_device)
    patch(stack, torch, "set_default_device", redirected)
    stack.enter_context(_CudaOnCpu())
