"""Walking the graph, what its nodes save, hooks on them, and the profiler."""

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def show(node, depth=0):
    print(" " * depth, type(node).__name__, tuple(node.variable.shape) if hasattr(node, "variable") else "")
    for parent, _ in node.next_functions:
        show(parent, depth + 1) if parent is not None else print(" " * depth, " None")


net, x = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2)), torch.randn(5, 3)
show(F.cross_entropy(net(x), torch.tensor([0, 1, 1, 0, 1])).grad_fn)
a, b = torch.randn(2, requires_grad=True), torch.randn(2, requires_grad=True)
show(((1 - a) ** 2 / 3 + 2 / b - 3 * (a @ b)).mean().grad_fn)
print((a * b).grad_fn(torch.ones(2))[0].tolist(), a.sum().grad_fn(torch.tensor(2.0)))
y = a.exp()
print(
    (y * 2).grad_fn.next_functions[0][0] is y.grad_fn,
    y.grad_fn._saved_result,
    a.pow(2).grad_fn._saved_self is a,
)
print((a * x[0, :2]).grad_fn._saved_self, (a * b).grad_fn._saved_other, a.pow(3).grad_fn._saved_exponent)
print(net(x).grad_fn._saved_mat2.shape, hasattr(y.grad_fn, "_saved_self"))
y.grad_fn.register_prehook(lambda grad_outputs: (grad_outputs[0] * 2,))
y.grad_fn.register_hook(lambda grad_inputs, grad_outputs: print(grad_inputs, grad_outputs))
y.sum().backward()
try:
    print(y.grad_fn._saved_result)
except RuntimeError:
    print("freed")


class Halves(torch.autograd.Function):
    @staticmethod
    def forward(ctx, scale, value):
        ctx.save_for_backward(value)
        ctx.scale = scale
        return value * scale, value * value

    @staticmethod
    def backward(ctx, first, second):
        return None, first * ctx.scale + 2 * ctx.saved_tensors[0] * second


second = Halves.apply(0.5, a)[1]
print(second, (second + 1).grad_fn.next_functions[0][1], len(second.grad_fn.next_functions))


def pack(tensor):
    print("packing", tensor.tolist())
    return [tensor.detach().double()]


def unpack(kept):
    print("unpacking", kept[0].tolist())
    return kept[0].float()


a.grad = None
with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
    y = (a * b).tanh() + Halves.apply(2, a)[1] + a * x[0, :2]
    print("computed")
y.sum().backward()
print(a.grad)
with torch.autograd.graph.saved_tensors_hooks(lambda t: t * 4, lambda t: t / 2):
    y = (a**3).sum()
print(torch.autograd.grad(y, a))
with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda t: t), torch.autograd.graph.save_on_cpu():
    y = (a**3).relu_().sum()
print(torch.autograd.grad(torch.autograd.grad(y, a, create_graph=True)[0].sum(), a))

for profiler in (torch.autograd.profiler, torch.profiler):
    with profiler.profile(record_shapes=True) as profile:
        with profiler.record_function("forward"):
            out = net(x)
        out.sum().backward()
    events = {event.key: event for event in profile.key_averages()}
    print([events[key].count for key in ("forward", "aten::addmm", "aten::relu", "AddmmBackward0")])
    print(events["forward"].cpu_time_total >= events["aten::addmm"].cpu_time_total > 0)
    table = profile.key_averages(group_by_input_shape=True).table(sort_by="cpu_time_total", row_limit=50)
    print(all(word in table for word in ("Self CPU %", "# of Calls", "Input Shapes", "Self CPU time total")))


def ready(profile):
    print("ready at", profile.step_num, [e.count for e in profile.key_averages() if e.key == "aten::relu"])


plan = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=2)
with torch.profiler.profile(
    activities=[torch.profiler.ProfilerActivity.CPU], schedule=plan, on_trace_ready=ready
) as p:
    for _ in range(10):
        net(x)
        p.step()
