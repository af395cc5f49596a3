"""Corners that tutorials and textbooks reach."""

import pickle
import sys
from pathlib import Path

import torch
import torch.autograd.forward_ad as forward_ad
import torch.nn.functional as F
from torch import nn
from torch.nn.init import _calculate_correct_fan
from torch.nn.modules.transformer import _get_clones
from torch.nn.utils.weight_norm import weight_norm
from torch.utils.data._utils.collate import default_collate

torch.manual_seed(0)
x = torch.randn(3, 4)

with forward_ad.dual_level():
    tangent = torch.ones(3, 4)
    dual = forward_ad.make_dual(x.clone(), tangent)
    print(forward_ad.unpack_dual(dual).tangent is tangent, forward_ad.unpack_dual(dual.mul_(2)).tangent.sum())

w = torch.ones(2, requires_grad=True)
y = w.pow(2)
y.grad_fn._raw_saved_self.register_hooks(lambda kept: kept * 3, lambda kept: print("unpacked") or kept)
y.sum().backward()
print(w.grad)


def noisy(row):
    return F.dropout(F.dropout(row, 0.3) + torch.randn(4), 0.3) * torch.rand(()) + torch.randint(9, (4,))


print(torch.vmap(noisy, randomness="different")(torch.ones(5, 4)), torch.rand(1))
print(torch.vmap(torch.vmap(noisy, randomness="different"), randomness="different")(torch.ones(2, 3, 4)))


class Recording(nn.TransformerDecoderLayer):
    def _sa_block(self, x, attn_mask, key_padding_mask, is_causal=False):
        out, self.weights = self.self_attn(x, x, x)
        return out

    def _ff_block(self, x):
        return super()._ff_block(x) * 2


layer = _get_clones(Recording(4, 2, 8), 2)[1]
layer.multihead_attn._reset_parameters()
layer.multihead_attn.out_proj.register_forward_hook(lambda *call: print("never"))
print(layer(x, x).detach(), layer.weights.detach())

lazy = nn.LazyLinear(2)
lazy.register_forward_pre_hook(lambda module, inputs: print(module.weight.size()))
print(lazy(x).detach(), _calculate_correct_fan(weight_norm(lazy).weight, "fan_out"), default_collate([1, 2]))

square = (5 * x[:, :3]).requires_grad_()
print(torch.matrix_exp(square).detach(), torch.autograd.grad(torch.linalg.matrix_exp(square).sum(), square))
turn = torch.tensor([[1.0, -2], [2, 1]])
print([torch.abs(torch.tensor(value)) for value in torch.linalg.eig(turn).eigenvalues.tolist()])
print(torch.linalg.slogdet(turn), torch.linalg.qr(turn + 1), turn.aminmax())
print(x[1].untyped_storage().nbytes(), sys.getsizeof(torch.ones(10**5).untyped_storage()) // 1000)
print(pickle.loads(Path(__file__).with_name("tensors.pkl").read_bytes()))

net = nn.Sequential(nn.PReLU(init=0.1), nn.Linear(4, 2))
try:
    net.load_state_dict({"0.weight": torch.ones(1), "1.weight": torch.ones(9, 4)}, strict=False)
except RuntimeError:
    print(net[0].weight.item())
net[0].reset_parameters()
print(net[0].weight.item())

q = torch.randn(2, 1100, 2, requires_grad=True)
for options in ({"is_causal": True}, {"attn_mask": torch.rand(2, 1, 1100) < 0.5}, {"scale": 2.0}):
    out = F.scaled_dot_product_attention(q, q, q, **options)
    print(out[0, ::500].detach(), torch.autograd.grad(out.square().sum(), q)[0][1, ::500])
print(F.cosine_similarity(q[0, :9, None], q[1, None, :9], dim=-1)[:2, :2].detach())


class Announcing(torch.optim.lr_scheduler.ReduceLROnPlateau):
    def _reduce_lr(self, epoch):
        print("lowered in epoch", epoch)
        super()._reduce_lr(epoch)


schedule = Announcing(torch.optim.SGD([w], 1.0), patience=0)
print([schedule.step(loss) or schedule.get_last_lr() for loss in (2, 3, 1)])


class Exp(torch.autograd.Function):
    factor = 1

    @staticmethod
    def forward(ctx, x):
        ctx.result = x.exp()
        return ctx.result

    @staticmethod
    def jvp(ctx, tangent):
        return tangent * ctx.result * Exp.factor


point, checks = x.double().requires_grad_(), {"check_undefined_grad": False, "check_batched_grad": False}
checks |= {"check_forward_ad": True, "check_backward_ad": False, "raise_exception": False}
for Exp.factor in (1, 2):
    print(torch.autograd.gradcheck(Exp.apply, point, **checks))
print(torch.autograd.gradcheck(lambda x: (x.sin(), x @ x.T), point, check_forward_ad=True))
