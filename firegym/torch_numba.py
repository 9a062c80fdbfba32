"""The compiled form of the torch step on a CPU: numba's runner as an autograd function. It needs no C++ compiler."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from firegym import numba_gradients
from firegym.fires import EDGE, Fires
from firegym.lanes import LANES
from firegym.memory import Recycler
from firegym.task import CHANNELS, Task
from firegym.threads import in_parts, threads_worth_waking
from firegym.torch_fires import TorchFires
from firegym.torch_step import ELLIPSE, changed_weather, settle_fires


def _arrays(tensors: Iterable[Tensor]) -> tuple[np.ndarray, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


def _fresh(count: int, shape: torch.Size) -> list[Tensor]:
    """One large NumPy block gets huge pages. Faulting in small ones would take as long as the step itself."""
    return [torch.from_numpy(plane) for plane in np.empty((count, *shape), np.float32)]


def _share(shape: torch.Size, work: Callable[[np.ndarray], None]) -> None:
    threads = threads_worth_waking(shape.numel(), torch.get_num_threads())
    in_parts(lambda part: work(np.arange(part.start, part.stop)), shape[0], threads)


def _run(kernel: Callable[..., None], shape: torch.Size, *arguments: Any) -> None:
    def work(rows: np.ndarray) -> None:
        scratch = Fires.allocate(1, (shape[1], shape[2]))
        edge = scratch.maps()[0, EDGE]
        edge[0] = edge[-1] = edge[:, 0] = edge[:, -1] = 1
        kernel(tuple(scratch), rows, *arguments)

    _share(shape, work)


class _Tick(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, task: np.ndarray, action: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.task = task
        ctx.save_for_backward(action, *inputs)
        shape = inputs[0].shape
        outputs, sums = _fresh(4, shape), torch.empty(shape[0], 5)
        arguments = _arrays(inputs), *_arrays([action]), task, _arrays(outputs), sums.numpy()
        _run(numba_gradients.forward, shape, *arguments)
        return *outputs, sums

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        action, *inputs = ctx.saved_tensors
        shape, (*to_outputs, to_sums) = inputs[0].shape, _arrays(gradients)
        to_inputs, to_action = _fresh(4, shape), torch.empty(action.shape)
        arguments = _arrays(inputs), *_arrays([action]), ctx.task, tuple(to_outputs), to_sums
        _run(numba_gradients.backward, shape, *arguments, _arrays(to_inputs), to_action.numpy())
        return None, to_action, *to_inputs, None, None, None, None


class _Observe(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, memory: Recycler, *fields: Tensor) -> Tensor:
        ctx.save_for_backward(*fields)
        fires, shape = TorchFires(*fields), fields[0].shape
        planes = _arrays(getattr(fires, name, fires.worth) for name in CHANNELS)
        observations = memory.empty()
        _share(shape, lambda rows: numba_gradients.observe(rows, planes, observations))
        return torch.from_numpy(observations)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        state, rest = [field.detach().requires_grad_() for field in ctx.saved_tensors[:4]], ctx.saved_tensors[4:]
        with torch.enable_grad():
            channels = TorchFires(*state, *rest).channels()
        live = [n for n, channel in enumerate(channels) if channel.requires_grad]
        found = torch.autograd.grad([channels[n] for n in live], state, [gradient[:, n] for n in live])
        return None, *found, *[None] * len(rest)


def observe_with_numba(fires: TorchFires, memory: Recycler) -> Tensor:
    """What `fires.observe()` gives, in one pass."""
    return _Observe.apply(memory, *fires._replace(reports=fires.reports.detach()))


def step_with_numba(fires: TorchFires, action: Tensor, task: Task) -> tuple[TorchFires, Tensor, Tensor]:
    """Return the next fires, the rewards (N,) and which fires are out."""
    if spare_columns := -action.shape[-1] % LANES:
        action = F.pad(action, [0, spare_columns])
    inputs = *fires[:4], fires.rate, fires.push_east, fires.push_north, fires.worth
    ember, burned, heat, retardant, sums = _Tick.apply(np.array(task), action, *inputs)
    fires = fires._replace(ember=ember, burned=burned, heat=heat, retardant=retardant)
    fires, reward, out = settle_fires(fires, task, *sums.unbind(1))

    rows, tables, winds = changed_weather(fires)
    if len(rows):
        planes = {name: getattr(fires, name).clone() for name in ELLIPSE}
        ground = _arrays([fires.fuel_row, fires.wetness, fires.slope_east, fires.slope_north])
        cells = Fires.allocate(1, (heat.shape[1], heat.shape[2])).planes[0]
        numba_gradients.ellipses(cells, rows.numpy(), ground, *_arrays([tables, winds]), _arrays(planes.values()))
        fires = fires._replace(**planes)
    return fires, reward, out
