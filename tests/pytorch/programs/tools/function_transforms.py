"""Per-example gradients, ensembles, meta-learning, tangent kernels and forward mode."""

import copy

import torch
import torch.autograd.forward_ad as fwAD
import torch.nn.functional as F
from torch import nn
from torch.func import (
    functional_call,
    grad,
    grad_and_value,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    stack_module_state,
    vjp,
    vmap,
)

torch.manual_seed(0)
x, v, A = torch.randn(3), torch.randn(3), torch.randn(2, 3)


def f(x):
    return (A @ x.sin()).tanh().pow(2).sum()


print(grad(f)(x), grad_and_value(f)(x), grad(grad(grad(torch.sin)))(x[0]))
print(grad(lambda a, b: ((a * b).sum(), {"twice": a * 2}), argnums=(0, 1), has_aux=True)(x, v))
print(
    grad(lambda a, b: a.sum(), 1)(x, v), grad(lambda a: (a * grad(lambda b: (a * b * b).sum())(a)).sum())(x)
)
value, pull = vjp(lambda a, b: (a * b, a.exp()), x, v)
print(value, pull((v, x)), pull((x, x)))
print(jvp(lambda a, b: {"p": a * b, "c": A}, (x, v), (v, x)), jvp(grad(f), (x,), (v,)))
for jacobian in (jacrev, jacfwd):
    print(jacobian(lambda m, a: (m @ a, a.sum()), argnums=(0, 1))(A, x))
    print(vmap(jacobian(lambda a: a.softmax(0)))(A), jacobian(jacfwd(f))(x))
print(hessian(f)(x), jvp(lambda a: jvp(torch.sin, (a,), (v,))[1], (x,), (v,))[1])
print(vmap(vmap(torch.mul, (None, 0)), (0, None), 1)(x, v), torch.vmap(torch.dot, (1, 1))(A, A))
print(vmap(lambda d: (d["a"] + d["b"], A), ({"a": 0, "b": None},), (0, None))({"a": A, "b": x}))
same = vmap(lambda a: a + torch.rand(()), randomness="same")(torch.zeros(2))
print(same[0] == same[1])
try:
    vmap(lambda a: a + torch.rand(()))(x)
except RuntimeError:
    print("random numbers need a choice")

net = nn.Sequential(
    nn.Conv2d(1, 2, 3), nn.GroupNorm(1, 2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3)
)
images, labels = torch.randn(4, 1, 6, 6), torch.tensor([0, 2, 1, 2])
weights = {name: p.detach() for name, p in net.named_parameters()}


def loss(weights, image, label):
    return F.cross_entropy(functional_call(net, (weights, {}), image[None]), label[None])


per_example = vmap(grad(loss), in_dims=(None, 0, 0))(weights, images, labels)
print({name: each.flatten(1).norm(dim=1).numpy().round(3).tolist() for name, each in per_example.items()})
jacobians = vmap(jacrev(lambda w, image: functional_call(net, w, image[None])[0]), (None, 0))(weights, images)
print(sum(torch.einsum("naf,maf->nm", j.flatten(2), j.flatten(2)) for j in jacobians.values()))
directions = {name: torch.ones_like(w) for name, w in weights.items()}
with torch.no_grad():
    print(jvp(lambda w: loss(w, images[0], labels[0]), (weights,), (directions,)), grad(f)(x))

live = dict(net.named_parameters())
for _ in range(2):
    slopes = grad(loss)(live, images[0], labels[0])
    live = {name: w - 0.1 * slopes[name] for name, w in live.items()}
loss(live, images[1], labels[1]).backward()
print(net[0].bias.grad, net[5].bias.grad, type(net[5].bias).__name__)

models = [nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)) for _ in range(3)]
params, buffers = stack_module_state(models)
base = copy.deepcopy(models[0]).to("meta")
outputs = vmap(lambda p, b: functional_call(base, (p, b), (torch.stack([x, v, x * v]),)))(params, buffers)
outputs.pow(3).sum().backward()
print(outputs.detach(), params["1.weight"].grad, buffers["1.running_mean"])

tied = nn.Sequential(nn.Linear(3, 3, bias=False), nn.Linear(3, 3, bias=False))
tied[1].weight = tied[0].weight
print(functional_call(tied, {"0.weight": 2 * torch.eye(3)}, x))


class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a):
        ctx.result = torch.exp(a)
        return ctx.result

    @staticmethod
    def jvp(ctx, tangent):
        return tangent * ctx.result


layer = nn.Linear(3, 2)
with fwAD.dual_level():
    dual = fwAD.make_dual(x, v)
    print(fwAD.unpack_dual((dual * x + 1).cumsum(0)), fwAD.unpack_dual(x).tangent)
    print(fwAD.unpack_dual(Exp.apply(dual * 2).sum()).tangent, fwAD.unpack_dual(dual).tangent)
    print(fwAD.unpack_dual(layer(dual)).tangent.tolist())
print(fwAD.unpack_dual(dual).tangent)
with torch.no_grad(), fwAD.dual_level():
    duals = {name: fwAD.make_dual(p, torch.ones_like(p)) for name, p in layer.named_parameters()}
    print(fwAD.unpack_dual(functional_call(layer, duals, x)))
