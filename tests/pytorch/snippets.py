# ruff: noqa: E501
"""One-line programs whose printed result, or type of exception, must be PyTorch's to the character.

Each line runs after SETUP. Its last statement is an expression, whose repr is compared.
"""

SETUP = """
import copy, math, pickle
import numpy as np
from math import inf, nan
torch.manual_seed(7)
tensor = torch.tensor
v = tensor([1.5, -2.0, 3.25])
m = torch.arange(6.0).view(2, 3)
i = tensor([2, 0, 1])
s = tensor(2.5)
w = tensor([1.0, 2.0, 3.0], requires_grad=True)
W = tensor([[2.0, 1.0, 0.5], [1.0, 3.0, -1.0], [0.0, 1.0, 4.0]], requires_grad=True)
a = np.array([1.0, 2.0, 4.0])
grad = torch.autograd.grad
"""

CREATION = """
torch.arange(0.1, -7.9, -4.0, dtype=torch.int64), torch.arange(0.5, 4, 1.5, dtype=torch.int32)
torch.linspace(4.3, -3, 9, dtype=torch.int64), torch.logspace(0, 1.2, 3, dtype=torch.int64)
torch.tril_indices(3, 2, dtype=torch.int32, device="cpu"), torch.atleast_1d(s, v), torch.atleast_2d([s, v])
torch.zeros(7, 3).fill_diagonal_(1, wrap=True), torch.zeros(2, 5).fill_diagonal_(1, True)
part = v[1:].detach(); (part.storage_offset(), part.as_strided((2,), (2,), 0))
x = v.clone(); x += a; (x, v.clone().tan_(), torch.sin_(v.clone()), i.clone().bitwise_not_())
x, y = copy.deepcopy([m, m.t()[1]]); x += 10; (x, y)
k = tensor(2.0, requires_grad=True); grad(v.index_fill(0, tensor([1, 1, 2]), k).sum(), k)
torch.addmv(i, i.diag(), i, beta=2.7, alpha=1.5), torch.searchsorted(v, v + 1, sorter=v.argsort(), out_int32=True)
torch.nn.functional.pad(m[None], (-1, 1), "circular"), torch.nn.functional.relu6(i * 4)
h = torch.ones(70000).half(); (h.mean(), h.norm(), torch.nn.functional.mse_loss(h, h * 3), h[:2] / 1e5 * 65536)
h = (m * 200).half(); (torch.nn.BatchNorm1d(3).half()(h).detach(), h.std(), torch.nn.functional.layer_norm(h[:, 1:], (2,)))
tensor([]), tensor([[]]), tensor([[], []]), tensor(()), tensor(range(3)), tensor([range(2), range(2)])
tensor([np.float64(1), 2.0]), tensor(np.float64(1)), tensor([np.float32(1), 2]), tensor([np.int32(1)])
tensor([a, a]), tensor([tensor(1), tensor(2.5)]), tensor([s, 1]), tensor([np.True_, False])
tensor([tensor([1.0]), tensor([2.0])])
tensor([v, v])
tensor([[1, 2], [3]])
tensor("a")
tensor(["a"])
tensor([1, "a"])
tensor(None)
tensor([None])
tensor({1: 2})
tensor({1, 2})
tensor(x for x in range(2))
tensor(np.array(["a"]))
tensor(np.array([1, 2], object))
tensor(2**63)
tensor([300], dtype=torch.uint8)
tensor([1.7, -1.7], dtype=torch.long), tensor([0.5, 0], dtype=torch.bool), tensor(a, dtype=int), tensor(1, dtype=float)
tensor([1, 2], requires_grad=True)
tensor([1.0], dtype=np.float32)
tensor([1.0], dtype="float32")
tensor(w), tensor(w, requires_grad=True), tensor(data=[1], device="cpu")
tensor(np.ones((2, 3)).T).is_contiguous(), tensor(m.T).is_contiguous()
tensor(1e40), tensor([1e-50])
torch.as_tensor(a, dtype=torch.float32), torch.as_tensor([1, 2]), torch.as_tensor(w) is w, torch.as_tensor(w, dtype=torch.float64)
torch.as_tensor(np.float32(2)), torch.as_tensor(np.array(2.0)), torch.as_tensor(True)
torch.from_numpy([1])
torch.from_numpy(a[::-1])
torch.from_numpy(np.float32(1))
x = torch.from_numpy(a[::2]); x += 1; a
b = np.broadcast_to(a, (2, 3)); torch.from_numpy(b) + 1
x = torch.from_numpy(np.frombuffer(bytearray(4), np.uint8)); x.add_(1)
torch.Tensor(), torch.Tensor(2, 3).shape, torch.Tensor([1, 2]), torch.Tensor(a), torch.Tensor(m.shape).shape, torch.Tensor((1, 2))
torch.Tensor(1.5)
torch.Tensor(w), torch.Tensor(i)
torch.zeros(2, 0), torch.zeros(()), torch.zeros([2]), torch.zeros(size=(1, 2)), torch.ones(m.shape, dtype=torch.bool)
torch.zeros(2.0)
torch.zeros(-1)
torch.zeros()
torch.zeros(np.int64(2), tensor(1)), torch.zeros((tensor(2), 1))
torch.zeros(2, colour=1)
torch.zeros(2, layout=torch.strided), torch.zeros_like(v, memory_format=torch.preserve_format)
torch.zeros_like(m.T).is_contiguous(), torch.ones_like(m.T).stride(), torch.full_like(m.T, 2).stride()
torch.zeros_like(a)
torch.zeros_like(w), torch.ones_like(i, dtype=torch.float), torch.full_like(i, 2.7), torch.zeros_like(v, requires_grad=True)
torch.full((2,), 1), torch.full([2], 1.0), torch.full((2,), True), torch.full((), s), torch.full(size=(1,), fill_value=-inf)
torch.full(2, 1.0)
torch.eye(2), torch.eye(2, 3, dtype=torch.long), torch.eye(0)
torch.arange(3), torch.arange(3.0), torch.arange(1, 2, 0.25), torch.arange(5, 0, -2), torch.arange(0), torch.arange(end=2)
torch.arange(0, 1, 0.1).tolist()
torch.arange(start=1, end=3), torch.arange(tensor(3)), torch.arange(np.int32(2)), torch.arange(s)
torch.arange(3, 1)
torch.arange(0, 1, 0)
torch.arange()
torch.arange(3, dtype=torch.float32, requires_grad=True), torch.arange(0, 5, 2, dtype=torch.float64)
torch.linspace(0, 1, 5), torch.linspace(-1, 1, 1), torch.linspace(0, 1, 0), torch.linspace(0, 10, steps=4, dtype=torch.long)
torch.linspace(-math.pi, math.pi, 2000), torch.linspace(v.min(), v.max(), 3), torch.logspace(-1, 1, 3)
torch.linspace(0, 1)
v.new_zeros(2), i.new_ones((1, 2)), v.new_full((2,), 3), i.new_tensor([1.5]), v.new([1, 2]), v.new(2, 1).shape, v.new()
torch.meshgrid(i, i[:2], indexing="ij"), torch.meshgrid([v, v[:1]])
x = torch.empty(0); torch.add(v, 1, out=x); x
x = torch.empty(3); torch.mul(v, v, out=x) is x, torch.zeros(3, out=x), torch.arange(3, out=x)
x, k = torch.empty(3), torch.empty(3, dtype=torch.long); torch.max(m, 0, out=(x, k)); x, k
torch.exp(w, out=torch.empty(3))
torch.finfo(torch.float32), torch.iinfo(torch.int64), torch.finfo().eps, torch.finfo(torch.float16).max
"""

PYTHON_AND_NUMPY = """
a * v
v * a, v[0] + a
v + a, v - a, v / a, v ** a
a - v
a @ v
v @ a
v == a
a * w
w * a
np.float32(2) * v, np.float64(2) * w, np.int64(2) + i, v / np.float64(2), np.float64(1) - w, i * np.float32(2), v ** np.int64(2)
np.float64(2) ** v, np.float32(2) / v, np.float64(2) < v, np.True_ * v, v * np.True_
a += v; a
v * np.array(2.0), v[0] * np.array(2.0)
v + [1, 2, 3]
[1, 2, 3] + v
v * None
v + "a"
v @ 2
v < None
v == None, v != None, v == "a", v == [1.5, -2.0, 3.25]
np.asarray(v), np.array(m, np.int64), np.array([v, v]), np.array([s, s]), np.stack([v, v]), np.concatenate([v, v])
np.asarray(w)
np.exp(v), np.abs(v), np.sqrt(m), np.maximum(v, 0), np.isnan(v)
np.argmax(v), np.clip(v, 0, 1), np.round(v), np.squeeze(m[:1]), np.reshape(m, (3, 2))
np.transpose(m, (1, 0))
np.mean([s, s]), np.allclose(v, v), np.dot(v, v), np.shape(m), np.unique(i), np.where(v > 0)
a[i], a[v > 0], a[tensor(1)], [5, 6, 7][i[0]], list(range(i[0])), "abc"[i[2] :]
range(s)
float(s), int(s), int(tensor([[3]])), float(i[:1]), bool(s), complex(s), math.sqrt(s), math.floor(s), float(w[0])
float(v)
int(v)
bool(v)
bool(v[:0])
v.item()
round(s)
divmod(v, 2)
f"{s} {s:.3f} {i[0]:03d} {w[0]} {w.sum():.1f} {v} {v!s} {tensor(True)}", "%.2f %d" % (s, i[0]), str(w.sum())
f"{v[:1]:.2f}"
len(m), list(m), [x for x in w], list(reversed(i)), 2 in i, 7 in i, sum(v), max(v), sorted(i), tuple(m.shape)
len(s)
iter(s)
{v: 1}[v], v in [v], +v
i << 1, i >> 1, 1 << i, i & 1, 1 | i, True ^ (v > 0)
m.shape, m.shape[1:], m.shape + (1,), (1,) + m.shape, m.shape * 2, m.shape.numel(), m.size(-1), m.size(dim=0), m.shape == (2, 3)
torch.Size([1, 2]), torch.Size([]), list(m.size()), s.shape, torch.Size(i), torch.Size([np.int64(1)])
torch.Size([1.5])
m.size(2)
s.size(0)
m.stride(), m.T.stride(), m[:, ::2].stride(), m[:, None].stride(), m[None].stride(), v.expand(2, 3).stride(), m.stride(0)
m[1].storage_offset(), m.T.storage_offset(), m[:, 1:].storage_offset(), m.nbytes, m.itemsize, m.element_size()
m.dtype, m.device, m.type(), m.dim(), m.ndim, m.numel(), m.is_cuda, m.tolist(), s.tolist(), m.is_floating_point(), m.layout
v.to(torch.float64), v.to("cpu") is v, v.to(i), v.to("cpu", torch.int32), v.to(dtype=int), v.to(v.device, copy=True) is v
v.to(np.float32)
v.to("float32")
v.type(torch.int64), v.type("torch.DoubleTensor"), v.type(torch.Tensor), v.half(), v.float() is v, v.bool()
m.T.contiguous(memory_format=torch.contiguous_format).stride(), m.T.clone(memory_format=torch.contiguous_format).stride()
m.T.clone().stride(), m.T.double().stride(), (m.T + 1).stride(), m.T.exp().stride(), m.T.sum(0).stride()
x = copy.deepcopy(w); x, x is w, x.data_ptr() == w.data_ptr()
w.sum().backward(); copy.deepcopy(w).grad, pickle.loads(pickle.dumps(w))
copy.deepcopy(w * 2)
x = copy.copy(v); x += 1; v
x, y = copy.deepcopy([v, v]); x is y
v.note = "kept"; copy.deepcopy(v).note, pickle.loads(pickle.dumps(v)).note
pickle.loads(pickle.dumps((m.shape, m.dtype, m.T))), copy.deepcopy(m.max(0))
x = v.numpy(); x[0] = 9; v, w.detach().numpy(), w.numpy(force=True), s.numpy(), m.T.numpy().flags.f_contiguous
v.foo
del v[0]; v
"""

KEYWORDS = """
m.split(split_size=2, dim=1), torch.split(m, split_size_or_sections=[1, 1]), torch.split(tensor=m, split_size_or_sections=1)
m.sum(axis=1), m.mean(axis=0, keepdims=True), m.argmax(axis=1), torch.cat([m, m], axis=1), torch.stack([v, v], axis=1)
m.max(axis=1)[0], m.cumsum(axis=0), m.softmax(axis=1), m.unsqueeze(axis=0), m.any(axis=0), m.size(axis=0)
m.sum(axis=0, dim=0)
m.sum(dim=None), m.sum(dim=[]), m.sum(dim=[0, 1]), m.mean(dim=None, keepdim=True), m.argmax(dim=None), m.sum(np.int64(0))
m.sum(1.0)
m.sum(0, 1)
m.mean(0, 1)
m.max(0, 1)
m.sum(2)
m.sum((0, 0))
m.max((0, 1))
m.argmax((0, 1))
m.prod((0, 1))
m.softmax()
m.cumsum()
m.squeeze(dim=0), m.flatten(start_dim=0, end_dim=1), m.transpose(dim0=0, dim1=1), m.swapaxes(axis0=0, axis1=1)
m.reshape(shape=(3, 2)), m.view(size=(6,)), m.permute(dims=(1, 0)), v.expand(size=(1, 3)), m.flip(dims=[0]), v.repeat(repeats=(2,))
v.tile(dims=(2,)), v.roll(shifts=1, dims=0), v.repeat_interleave(repeats=2, dim=0, output_size=6), torch.repeat_interleave(i)
m.view()
m.reshape(-1, -1)
m.view(4, -1)
m.view(2.0, 3)
m.view(m.size(0), -1), m.view(torch.Size([3, 2])), m.view([6]), m.view(tensor(6)), s.view(1), s.view(-1), v[:1].view(())
m.transpose()
m.permute(0)
m.permute(0, 0)
v.clamp(min=0), v.clamp(max=0), v.clamp(None, 1), v.clamp(2, 1), torch.clamp(input=v, min=s), v.clip(-1, 1)
v.clamp()
v.pow(exponent=2), torch.pow(2, v), torch.pow(input=v, exponent=i), v.add(other=1), v.div(other=2), torch.mul(2, v), torch.add(1, 2)
torch.exp(1.0)
torch.sqrt(a)
torch.sum([1, 2])
torch.max(1, 2)
torch.max(v, 0.0)
torch.maximum(v, 0)
torch.pow(2, 3)
torch.cat(m)
torch.cat([])
torch.stack([])
torch.cat([v, a])
torch.stack(x for x in m)
torch.cat([tensor([]), m]), torch.cat((m, m), -1), torch.concat([v, i]), torch.cat(tensors=[v], dim=0)
m.std(dim=0, unbiased=False), m.var(False), m.var(0, False, True), m.var(dim=1, correction=0), m.std(axis=(0, 1), keepdims=True)
m.norm(p=2, dim=1), m.norm("fro"), m.norm(dim=(0, 1)), m.norm(p=inf), torch.norm(input=m, p=1), m.norm(dim=0, keepdim=True)
m.norm("nuc"), torch.linalg.norm(m, 2), torch.linalg.norm(m, ord=-2), torch.linalg.norm(m, "nuc"), torch.linalg.norm(m, inf)
i.norm()
m.topk(k=2, dim=1, largest=False, sorted=True), m.sort(dim=0, descending=True, stable=True), m.median(dim=1), m.min(1, keepdim=True)
r = m.max(1); r.values, r.indices, r[0], len(r), isinstance(r, tuple)
m.gather(dim=1, index=i.view(1, 3)), m.index_select(dim=1, index=i), m.scatter(dim=1, index=i.view(1, 3), value=9)
m.scatter(1, i.view(1, 3), 2.0, reduce="add")
m.masked_fill(mask=m > 2, value=-inf), torch.where(condition=m > 2, input=m, other=0), m.tril(diagonal=-1)
m.masked_fill(m, 0)
v.copy_(other=i), v.fill_(value=2), v.add_(other=1, alpha=2)
m.mm(mat2=m.T), m.mv(vec=v), v.dot(tensor=v), v.outer(vec2=v), m.matmul(other=v)
torch.unique(tensor([2, 1, 2]), return_counts=True), torch.nonzero(m, as_tuple=True), torch.bincount(i, v, 4)
torch.histogram(v, 2), torch.histogram(v, bins=2, range=(0.0, 4.0), density=True).hist
torch.linalg.lstsq(m.T, v[:, None]).solution, torch.linalg.solve(A=W, B=v), torch.linalg.pinv(m), torch.inverse(W)
torch.linalg.inv(torch.zeros(2, 2))
torch.linalg.solve(torch.ones(2, 2), torch.ones(2))
torch.linalg.inv(m)
torch.allclose(v, v + 1e-3, atol=1e-2), torch.isclose(v, v, rtol=0), torch.equal(i, i.float())
torch.allclose(v, v.double())
torch.allclose(s, 2.5)
v.quantile(tensor([0.25, 0.5])), v.quantile(q=0.3, interpolation="nearest"), m.quantile(0.3, 1, interpolation="midpoint")
v.add_(-0.1, v.clone()), v.clone().addcmul_(2, v, v), v.clone().addcdiv_(2, v, v), v.sub(2, v), v.norm(1, 0, True)
m.aminmax()[0], torch.aminmax(m, dim=1)[1], torch.block_diag(m, v), torch.addmv(v, W, v), m.renorm(2, 0, 3), torch.linalg.cross(v, v + 1)
tensor([1, 1, 2, 1]).unique_consecutive(True, True), m.as_strided((2, 2), (1, 2)), m.as_strided((2, 2), (0, 1), 3), m[1].as_strided((), ())
m.as_strided((3, 3), (3, 1))
m.T.storage().tolist(), m[1].untyped_storage().data_ptr() == m.untyped_storage().data_ptr(), m.get_device(), m.is_complex(), m.H
m.clone().resize_(3, 2), m.clone().resize_(2), m.clone().fill_diagonal_(7), v.apply_(abs), m.index_copy(1, i, m), m.index_put((i % 2, i), v, True)
torch.corrcoef(m * m), torch.cartesian_prod(i, i[:2]), torch.triu_indices(2, 3, 1), torch.tril_indices(3, 3), m.fliplr(), m.flipud()
torch.linalg.svdvals(m), torch.linalg.eigvalsh(W.detach()), torch.linalg.matrix_rank(m), torch.linalg.solve(W.detach(), m, left=False)
m = torch.rand(2, 3); [x.abs() for x in (*torch.linalg.svd(m), *torch.svd(m.T), *torch.linalg.qr(m), torch.linalg.eigh(W.detach())[1])]
torch.diff(v, prepend=v[:1]), torch.searchsorted(m, m + 0.5), torch.searchsorted(v.sort()[0], 2.0)
"""

INDEXING = """
m[1, 2], m[-1], m[..., 0], m[None], m[:, None], m[()], m[...], s[None], s[...], s[()], m[True], m[False]
m[np.int64(1)], m[tensor(1)], m[np.array([1, 0])], m[range(2), [0, 2]], m[[]], m[[True, False]], m[:, i], m[np.array(1)]
m[[[0, 1], [1, 2]]], m[(0, 1), (1, 2)], m[i[:2].clamp(max=1).int()], m[:, tensor(1) : tensor(3)], m[np.array([True, False])]
m[2]
m[0, 0, 0]
m[[2]]
m[:, tensor([3])]
m[0.5]
m[v]
m["a"]
m[::-1]
m[::0]
m[0.5:]
m[v > 0]
m[[0, 1], [0, 1, 2]]
m[{0}]
s[0]
s[:]
s[[0]]
m[0] = 1; m[:, 1] = tensor([7, 8]); m[1, 2] = True; m
m[0] = a; m
m[0] = [1, 2, 3]; m
m[0, 1] = np.float64(5); m[1, 1] = np.int64(3); m
m[0, 0] = np.array(4.0); m
m[0] = None; m
m[0] = v[:2]; m
m[0, 0] = v; m
m[0, 0] = v[:1]; m[1] = v[None]; m
m[m > 2] = v; m
m[m > 1] = v; m
m[[0, 0], [1, 1]] += 1; m
m[[0, 1]] = i; m
i[0] = 2.7; i[1:] = v[1:]; i
i[0] = nan; i
m[5] = 1; m
v[1:] = v[:-1].clone(); v
v[1:] = v[:-1]; v
v[1:] += v[:-1]; v
v[i] = v[i].flip(0); v
v[0], v[1] = v[1], v[0]; v
m[0][1] = 9; m[1][1:][0] += 1; m.T[2] = 0; m.view(-1)[0] = 4; m
m[[0]][0] = 9; m
x = v.expand(2, 3); x += 1; x
x = v.expand(2, 3); x[0] = 1; v
"""

AUTOGRAD = """
(w * w).sum().backward(); w.grad.zero_(); (w * 2).sum().backward(); w.grad
w.sum().backward(); g = w.grad; w.sum().backward(); g is w.grad, g
w.sum().backward(); w.grad.data.zero_(); w.grad *= 2; w.grad += 1; w.grad, w.grad.requires_grad
w.grad = torch.ones(3); w.sum().backward(); w.grad
w.grad = torch.ones(2); w.grad
w.grad = 0; w.grad
w.grad = torch.ones(3).double(); w.grad
w.sum().backward(); del w.grad; w.grad
w.backward(v); w.grad
w.backward(gradient=v.double()); w.grad
w.backward([1.0, 1.0, 1.0])
w.backward(v[:2])
w.backward()
w.sum().backward(tensor([1.0])); w.grad
w[:1].backward(); w.grad
w[:1].backward(s); w.grad
w[:0].sum().backward(); w.grad
v.sum().backward()
y = (w * w).sum(); y.backward(); y.backward()
y = (w + 1).sum(); y.backward(); y.backward(); w.grad
y = (w * 2).sum(); y.backward(); y.backward(); w.grad
y = w.mean(); y.backward(); y.backward(); w.grad
y = w[i].sum(); y.backward(); y.backward(); w.grad
y = w[1:].sum(); y.backward(); y.backward(); w.grad
y = (w * w).sum(); y.backward(create_graph=True); w.grad.detach(), grad(w.grad.sum(), w)
(w @ W).sum().backward(inputs=[w]); w.grad, W.grad
h = w * 2; h.sum().backward(inputs=h); h.grad, w.grad
w.sum().backward(inputs=[])
w.sum().backward(inputs=[v])
torch.autograd.backward([w.sum(), w * 2], [None, v]); w.grad
grad(w.sum(), w), grad([w.sum(), w.prod()], [w, w]), grad(w, w, v), grad(outputs=w * w, inputs=w, grad_outputs=[v]), w.grad
grad(w.sum(), v)
grad(w.sum(), W)
grad(v.sum(), w)
grad(w, w)
grad(w.sum(), [])
grad(1.0, w)
grad(w.sum(), [w, W], allow_unused=True), grad(w.sum(), W, materialize_grads=True)
h = w * 2; grad((h * h).sum(), [h, w])
h = w.exp(); y = (h * h).sum(); grad(y, h); grad(h.sum(), w)
h = w * 2; h.retain_grad(); grad(h.sum(), w); h.grad
(g,) = grad((w * 2).sum(), w, create_graph=True); g.requires_grad
(g,) = grad((w ** 2).sum(), w, create_graph=True); g, grad(g.sum(), w, create_graph=True)[0].requires_grad
(g,) = grad(w.relu().sum(), w, create_graph=True); grad(g.sum(), w)
(g,) = grad(w.abs().sum(), w, create_graph=True); grad(g.sum(), w)
(g,) = grad((w ** 1).sum(), w, create_graph=True); grad(g.sum(), w)
(g,) = grad((w * w).sum(), w); grad(g.sum(), w)
w += 1; w
w[0] = 1; w
w.view(3).zero_()
w.zero_()
w.uniform_()
w.data += 1; w.data[0] = 0; w.data.mul_(2); w, w._version
w.detach().add_(1); w, w._version
w.data = torch.ones(2); (w * w).sum().backward(); w, w.grad
w.data = w.data.double(); (w * w).sum().backward(); w.grad
w.data = i; w
w.data = a; w
w.data = v; v += 1; w
y = w.exp(); y.data.zero_(); y.sum().backward(); w.grad
y = w.exp(); y.detach().zero_(); y.sum().backward(); w.grad
y = w * 2; y += 1; y *= 3; y.relu_(); y.sum().backward(); w.grad, y._version
y = w * 2; y *= y; y.sum().backward(); w.grad
y = w.sqrt(); y[0] = 0; y.sum().backward(); w.grad
y = w + 1; z = y * y; y += 1; z.sum().backward(); w.grad
y = w * v; v += 1; y.sum().backward(); w.grad
y = w + v; v += 1; y.sum().backward(); w.grad
v += w; v, v.is_leaf
v[0] = w[1]; v, grad(v.sum(), w)
x = v[1:]; v *= w; x, grad(x.sum(), w)
x = v[1:]; x *= w[1:]; v, x
i += w; i
x, y, z = w * 1; x += 1; x
x, y = (w * 1).chunk(2); x.relu_()
w.requires_grad = False; w
y = w * 2; y.requires_grad = False; y
y = w * 2; y.requires_grad = True; y
y = w * 2; y.requires_grad_(), y.detach().requires_grad_(), y.detach_()
(w * 2).requires_grad_(False)
i.requires_grad_()
w[0].detach_()
x = v.view(1, 3).requires_grad_(); x.sum().backward(); x, x.grad, x.is_leaf
y = w * 2; w.requires_grad_(False); y.sum().backward(); w.grad
v.retain_grad()
v.register_hook(print)
h = w * 2; h.retain_grad(); h.mul_(3); (h * h).sum().backward(); h.grad, h.retains_grad
h = w * 2; h.retain_grad(); y = h.sum(); y.backward(retain_graph=True); y.backward(); h.grad
w.register_hook(lambda g: g * 2); w.register_hook(lambda g: g + 1); w.sum().backward(); w.grad, grad(w.sum(), w)
w.register_hook(lambda g: g[:2]); w.sum().backward()
w.register_hook(lambda g: 1); w.sum().backward()
w.register_hook(lambda g: 1 / 0); w.sum().backward()
h = w * 1; h.register_hook(lambda g: g * 5); h *= 2; h.sum().backward(); w.grad
y = w * 2 + v; y.grad_fn.name(), [(f and f.name(), n) for f, n in y.grad_fn.next_functions]
(w * 2).grad_fn.next_functions[0][0].variable is w, w.grad_fn, w.is_leaf, v.is_leaf, (v * 2).is_leaf, w.double().is_leaf
torch.no_grad()(lambda: w * 2)()
torch.no_grad()(lambda: (w.to(torch.float32), w.contiguous(), torch.zeros(1, requires_grad=True)))()
torch.no_grad()(lambda: w.numpy())()
torch.no_grad()(lambda: w[0].zero_())(); w
torch.no_grad()(lambda: torch.enable_grad()(lambda: w * 2)())(), torch.inference_mode()(lambda: w * 2)()
x = torch.no_grad()(lambda: v[:2])(); x += 1; v
y = (w * w).sum(); torch.no_grad()(y.backward)(); w.grad
J = torch.autograd.functional.jacobian; J(torch.exp, v), J(lambda x, y: (x * y, x.sum()), (v, s)), J(lambda x: v, v), J(torch.sum, m)
J = torch.autograd.functional.jacobian; J(torch.exp, w, create_graph=True).requires_grad, J(torch.exp, w).requires_grad
torch.autograd.functional.jacobian(lambda x: v, v, strict=True)
torch.autograd.functional.jacobian(lambda x: 1.0, v)
torch.autograd.functional.jacobian(torch.exp, [v])
torch.autograd.functional.jacobian(torch.exp, i)
H = torch.autograd.functional.hessian; H(lambda x: (x ** 3).sum(), v), H(lambda x, y: (x * y * y).sum(), (v, s)), H(torch.sum, v)
torch.autograd.functional.hessian(torch.exp, v)
F = torch.autograd.functional; F.vjp(torch.exp, v, v), F.jvp(torch.exp, v, v), F.hvp(torch.prod, v, v), F.vhp(torch.prod, v, v)
"""

PRINTING = """
tensor([1.0, 2.0]), tensor([1.5, 200.25]), tensor([1e-5, 1.0]), tensor([1e9]), tensor([1e8, 1.0]), tensor([0.0, -0.0]), tensor(1e-4)
tensor([nan, 1.0]), tensor([inf, -inf, 1.5]), tensor([nan]), tensor([nan, 1e10]), tensor([0.001, 1.0]), tensor([1.0, 1001.0])
tensor([True, False]), tensor(True), tensor([-1, 100]), tensor([1], dtype=torch.uint8), tensor([0.1], dtype=torch.float16)
torch.zeros(0), torch.zeros(0, 3), torch.zeros(0, dtype=torch.long), torch.zeros(2, 0, dtype=torch.bool), w[:0], W[:0]
torch.arange(100), torch.arange(30.0) / 7, torch.arange(24.0).view(2, 3, 4), torch.ones(2, 1, 2, 1).double()
torch.arange(2000), torch.arange(2000.0).view(2, 1000), torch.arange(2000.0).view(1000, 2) / 3, torch.arange(1331).view(11, 11, 11)
torch.rand(3, 9, requires_grad=True), torch.rand(8).double().requires_grad_() * 2, torch.rand(7, 7, 7, 7), torch.rand(40) > 0.5
[torch.ones(n, dtype=torch.float64, requires_grad=True) for n in range(5, 20)]
torch.set_printoptions(precision=2); v, v * 1e-3, torch.rand(30)
torch.set_printoptions(sci_mode=False); tensor([1e-5, 1.0, 1e5]), tensor([1.0, 1e9])
torch.set_printoptions(sci_mode=True); v, m, torch.zeros(2), i
torch.set_printoptions(threshold=4, edgeitems=1, linewidth=20); m, torch.arange(27).view(3, 3, 3), w * 2
torch.set_printoptions(threshold=4, edgeitems=0); m, torch.arange(7)
torch.set_printoptions(profile="short"); torch.rand(2000)
torch.set_default_dtype(torch.float64); tensor([1.0]), v, i / 2, torch.rand(2), torch.arange(2.0), i.exp(), torch.Tensor([1])
"""

# Each result's grad_fn shows in its repr.
GRAD_FN_NAMES = """
w + 1; 1 + w; w - 1; 1 - w; w * 2; 2 * w; w / 2; 2 / w; -w; w ** 2; 2 ** w; w ** w; w % 2; w % w; w.fmod(2); w.square()
w.reciprocal(); w.div(2, rounding_mode="floor"); w.add(w, alpha=2); w.lerp(v, 0.5); w.lerp(v, v); w.addcmul(v, v); w.addcdiv(v, v)
w.exp(); w.log(); w.log1p(); w.log2(); w.log10(); w.expm1(); w.sqrt(); w.rsqrt(); w.abs(); w.sin(); w.cos(); w.tan(); w.atan(); w.erf()
w.tanh(); w.sigmoid(); w.relu(); w.softmax(0); w.log_softmax(0); w.floor(); w.round(); w.sign(); w.atan2(v); w.logaddexp(v); w.logit()
w.sum(); w.sum(0); w.mean(); w.mean(0); w.prod(); w.prod(0); W.prod(0, True); w.var(); w.std(0); w.norm(); w.norm(1); w.norm(inf)
w.max(); w.min(); W.max(0); W.min(1, True); w.amax(); w.amin(); w.logsumexp(0); w.median(); W.median(0); w.nansum(); w.nanmean()
w.sort(); w.topk(2); w.cumsum(0); w.cumprod(0); w.max(v); w.minimum(v); w.clamp(0, 2); w.clamp(min=2); w.clamp(v, v); w.clamp_min(2)
w.where(v > 0, v); w.masked_fill(v > 0, 0); W.tril(); W.triu(); w.nan_to_num(); w.clone(); w.double(); W.T.contiguous(); w.diff()
w @ w; W @ w; w @ W; W @ W; W[None] @ W; W[None] @ W[None]; W[None] @ w; W[None].bmm(W[None]); w.outer(w); W.addmm(W, W)
W.view(-1); W.reshape(-1); W.T.reshape(-1); W.flatten(); W.T; W.t(); W.mT; W.transpose(0, 1); W.permute(1, 0); W.movedim(0, 1)
w.unsqueeze(0); w.squeeze(); w.squeeze(0); w.squeeze((0,)); w.expand(2, 3); w.repeat(2); w.repeat_interleave(2); w.flip(0); w.roll(1)
w[0]; w[1:]; w[:]; w[...]; w[None]; W[:, 0]; W[0, :]; W[0, 1:]; W[..., 0]; w[:, None]; w[None, :]; w[i]; w[v > 0]; w[[0]]; W[0, i]
w.split(2); w.split([1, 2]); w.chunk(2); w.unbind(); w.narrow(0, 0, 1); w.select(0, 0); w.unfold(0, 2, 1); W.diagonal(); W.diag()
torch.cat([w, w]); torch.stack([w, w]); w.diag(); W.trace(); W.det(); W.inverse(); torch.linalg.solve(W, w); torch.linalg.pinv(W)
w.gather(0, i); w.index_select(0, i); w.scatter(0, i, w); w.scatter(0, i, 1); w.scatter_add(0, i, w); w.index_add(0, i, w); w.take(i)
torch.einsum("ij,jk", W, W); torch.einsum("ij->ji", W); torch.einsum("ij->i", W); torch.einsum("i,i", w, w)
(w * 1).add_(1); (w * 1).relu_(); (w * 1).zero_(); (w * 1).fill_(1); v.clone().copy_(w); (w * 1)[1:].mul_(2)
(x := w * 1, x.__setitem__(0, 1))[0]; (x := w * 1, x.__setitem__(i, 1))[0]
torch.normal(w, 1.0); torch.bernoulli(w / 4); w.norm(0)
"""

RANDOM = """
torch.rand(2, 3), torch.randn(3), torch.randn(2), torch.rand(()), torch.randn(()), torch.rand(0), torch.randn(0), torch.rand(size=(1,))
torch.randint(10, (5,)), torch.randint(-3, 3, size=(2, 2)), torch.randint(high=2**40, size=(2,)), torch.randint(low=1, high=3, size=())
torch.randint(2**31, (3,)), torch.randint(2**28 - 1, (3,)), torch.randint(2**28, (3,)), torch.randint(5, (3,), dtype=torch.float)
torch.randint(3, 3, (1,))
torch.randint(3, 5)
torch.randint(0, 300, (2,), dtype=torch.uint8)
torch.randint(0, 2, (4,), dtype=torch.bool), torch.randint_like(v, 5), torch.randint_like(i, 2, 9), torch.randint_like(v, low=1, high=4)
torch.randperm(0), torch.randperm(1), torch.randperm(10), torch.randperm(4, dtype=torch.int32), torch.randperm(40000)[:5]
torch.rand(2, dtype=torch.long)
torch.randn_like(i)
torch.rand_like(m), torch.randn_like(m.double()), torch.rand_like(m.T), torch.randn_like(torch.empty(5, 4).T), torch.randn_like(w)
torch.rand(3, dtype=torch.float16), torch.randn(3, dtype=torch.float16), torch.rand(2, requires_grad=True)
torch.normal(0, 1, (3,)), torch.normal(v, 2.0), torch.normal(1.0, v.abs()), torch.normal(m, v.abs()), torch.normal(mean=2, std=0, size=(1,))
torch.normal(v), torch.normal(0.0, 0.01, size=(4, 5), requires_grad=True), torch.normal(mean=torch.zeros(20), std=torch.ones(20))
torch.normal(0.0, 1.0)
torch.normal(v, -1.0)
torch.bernoulli(m / 5), torch.bernoulli(m.double() / 5), (m / 5).bernoulli(), torch.bernoulli(m.T / 5), torch.rand(1)
torch.bernoulli(m)
torch.empty(9).bernoulli_(0.3), torch.empty(9).bernoulli_(), torch.bernoulli(m, 0.5), torch.empty(3).bernoulli_(v.sigmoid())
torch.multinomial(m + 1, 1), torch.multinomial(m + 1, 2), torch.multinomial(m + 1, 5, True), m[1].multinomial(num_samples=1)
torch.multinomial(m.double(), 4, replacement=True), torch.multinomial(m[0], 1, True), torch.rand(1)
torch.multinomial(m[0], 3)
torch.multinomial(v, 1)
torch.multinomial(m, 4)
torch.multinomial(torch.zeros(2), 1)
v.uniform_(), v.clone().uniform_(-1, 1), v.clone().uniform_(to=3), v.clone().uniform_(**{"from": 2, "to": 3}), m.T.uniform_()
v.uniform_(a=0, b=1)
v.uniform_(1, 0)
i.uniform_()
v.normal_(), v.clone().normal_(mean=1, std=2), torch.empty(5, 4).T.normal_(), torch.empty(40)[::2].normal_(), torch.empty(20).normal_(1, 2)
v.exponential_(), m.double().exponential_(lambd=2), torch.empty(20).exponential_(), torch.rand(1)
i.random_(), i.clone().random_(5), i.clone().random_(2, 5), v.random_(), i.int().random_(), i.clone().random_(**{"from": 1, "to": 4})
v.log_normal_(), torch.poisson(m), torch.poisson(m * 20)
g = torch.Generator().manual_seed(3); torch.rand(2, generator=g), torch.randperm(5, generator=g), torch.rand(1), g.initial_seed()
torch.rand(2, generator=torch.Generator()), torch.initial_seed(), torch.manual_seed(-1).initial_seed(), torch.rand(1)
torch.manual_seed(2**40 + 5); torch.rand(2), torch.manual_seed(np.int64(3)).initial_seed(), torch.manual_seed(2.5).initial_seed()
torch.manual_seed(None)
torch.manual_seed(2**64)
torch.randn(1); state = torch.get_rng_state(); x = torch.randn(3); torch.set_rng_state(state); x, torch.randn(3)
g = torch.Generator().manual_seed(3); torch.rand(1, generator=g); h = copy.deepcopy(g); torch.rand(1, generator=g), torch.rand(1, generator=h)
"""

TIES = """
torch.zeros(3).topk(2), tensor([1, 3, 3, 2, 3, 1]).topk(4).values, torch.zeros(200).topk(3).indices
(torch.arange(16) % 3).sort().indices, (torch.arange(16) % 3).float().sort(descending=True).indices
(torch.arange(40) % 3).argsort(stable=True), (torch.arange(300) % 2).float().argsort(descending=True, stable=True)[:9]
tensor([1.0, 1, 1, 1]).median(0), tensor([2, 1, 2, 2, 1, 2]).median(0), (torch.arange(41) % 3).median(0)
x = tensor([1.0, nan, 3, nan]); x.max(), x.max(0), x.min(0), x.argmax(), x.sort(), x.sort(descending=True), x.topk(2), x.median(0)
torch.ones(2, 3).max(1), torch.ones(2, 3).min(0), torch.ones(2, 3).argmax(), tensor([False, True, True]).max(0)
"""


EDGES_AND_ERRORS = """
x = torch.zeros(3); x[tensor([0, 0, 1])] = v; x
x = torch.zeros(3); x.index_put_((tensor([0, 0]),), v[:2], accumulate=True); x
y = w * 1; y[[0, 0]] = w[1:] * 2; y.sum().backward(); w.grad
y = w.half() * 2; y.sum().backward(); y, w.grad
x = tensor([200], dtype=torch.uint8); x + 100, x * 2.5, x - 201, -x, x == 456, x > 300, x > -1, x / 255, x.sum(), x.float().mean()
x = tensor([1], dtype=torch.int8); x + tensor([1], dtype=torch.uint8), x * tensor(1000), x + 0.5, x.half() + x.float()
i * 2**62, i + 2**63
v * 1e300, v / 0, i / 0, v // 0, v % 0, (v * 0) / 0
i // 0
i % 0
tensor(0.1) == 0.1, tensor([0.1]) > 0.1, tensor([0.1]).double() == 0.1, tensor([16777217]) == 16777216.0, i == 1.5, i > 0.5
torch.ones(3, 1) - torch.ones(3), torch.ones(0).sum(), torch.ones(0).mean(), torch.ones(0).prod(), torch.ones(0, 3).sum(0), torch.ones(0).norm()
torch.ones(0).max()
torch.ones(0).argmax()
torch.ones(0, 2).max(0)
torch.ones(0, 2).max(1)
(v > 0).sum() / 3, (v > 0).float().mean(), (v > 0) * v, (v > 0) + (v > 0), (v > 0).max(), (v > 0).cumsum(0), (v > 0).any().item()
(v > 0).mean()
1 - (v > 0)
(v > 0) @ v
i @ v
i @ i, m.long() @ i, i.dot(i)
m @ m
m + v[:2]
torch.cat([m, v])
torch.cat([m, m.T])
torch.stack([m, m], 4)
m.gather(1, i)
m.gather(1, tensor([[3], [0]]))
m.gather(1, tensor([[-1], [0]]))
m.gather(1, tensor([[0.0], [0.0]]))
m.gather(1, tensor([[0], [0]]).int())
m.index_select(0, tensor([-1]))
m.index_select(0, tensor([0.0]))
m.topk(4)
m.expand(3, 3)
m.repeat(2)
m.T.repeat(1, 1).is_contiguous(), m.T.masked_fill(m.T > 0, 1).is_contiguous()
m.unsqueeze(4)
m.squeeze(3)
m.t().t_(), m[None].squeeze_(0), s.t(), s.T, v.T, s.flatten(), s.sum(0), s.squeeze(), s.unsqueeze(-1), s.softmax(0), s.cumsum(0), s.argmax()
torch.ones(2, 2, 2).t()
m.narrow(1, 2, 2)
m.chunk(0)
m.split([1, 3], 1)
m.flip()
torch.einsum("ij,jk", m, m)
torch.einsum("ij->k", m)
torch.einsum("bij, bjk -> bik", [m[None], m.T[None]]), torch.einsum("...i,i", m, v), torch.einsum("ij->", m)
torch.where(v > 0, 1, 0), torch.where(v > 0, 1.0, 0), torch.where(v > 0, i, 0.5), torch.where(v > 0, v, v.double()), torch.where(v > 0, True, False)
torch.where(v, v, v)
v.masked_fill(v > 0, -1e9), v.half().masked_fill(v > 0, -inf), i.masked_fill(i > 0, 2.7)
v.half().masked_fill(v > 0, -1e9)
i.masked_fill(i > 0, -inf)
i.clamp(0.5, 1.5), i.clamp(max=1), v.clamp(nan), i.clamp(min=tensor(0.5))
i.clamp_(0.5, 1.5)
i.div_(2)
i.add_(0.5)
i.mul_(v)
v.add_(v.double()), v.mul_(i), i.floor_divide_(2), v.copy_(m[0].double()), s.add_(1)
s.add_(v)
v.round(), tensor([0.5, 1.5, 2.5, -0.5]).round(), v.long(), v.sign(), v.remainder(-2), i.float().log(), v.int() // 2, -7 // i[:1], v.bool()
w.grad_fn, (w * 2).grad_fn is None, w.clone().is_leaf, w.to("cpu") is w, w.detach().clone().requires_grad, w.data.requires_grad, w[0].item()
x = w * 2; x.data = v; x.sum().backward(); x, w.grad
x = w.clone(); x.data[0] = 10; (x * x).sum().backward(); w.grad
y = (w * w).sum(); y.backward(); g = w.grad; w.grad = None; (w * 3).sum().backward(); g, w.grad
(w * w).sum().backward(); w.grad.add_(w); w.grad
(w * w).sum().backward(); y = (w.grad * w).sum(); w.sum().backward(); y.backward(); w.grad
x = w.expand(2, 3); x.retain_grad(); (x * m).sum().backward(); x.grad, w.grad
y = w * 2; z = y[0]; z.retain_grad(); y.mul_(2); z.backward(); z.grad, w.grad
y = w * 2; y.backward(v); v.zero_(); w.grad
g = torch.ones(3); (r,) = grad(w + 0, w, g); r.zero_(); w.grad
g = v.clone().requires_grad_(); (r,) = grad(w * w, w, g, create_graph=True); grad(r.sum(), g)
w.backward(w * 2, create_graph=True); w.grad.detach(), w.grad.requires_grad
x = tensor(3.0, requires_grad=True); x.backward(); x.backward(); x.grad
x = tensor(3.0, requires_grad=True); grad(x, x), grad(x * 1, x, tensor(2.0))
y = w.sum(); y += 1; y /= 2; y.backward(); w.grad
total = 0; total += w.sum(); total += w.prod(); total.backward(); w.grad
total = tensor(0.0); total += w.sum(); total.backward(); total, w.grad
total = tensor(0); total += w.sum(); total
total = torch.zeros(1, requires_grad=True); total += w.sum(); total
tensor([w[0], w[1]]).requires_grad, torch.stack([w[0], w[1]]), torch.Tensor([w[0], w[1]]), sum([w[0], w[1]]), max(w[0], w[1])
torch.ones(2, dtype=torch.long, requires_grad=True)
x = torch.ones(2, requires_grad=True).view(1, 2); x.sum().backward(); x.grad, x.is_leaf
x = w.detach(); x[0] = 5; w
x = torch.from_numpy(a).requires_grad_(); y = (x * x).sum(); a[0] = 5; y.backward(); x.grad
W.det().backward(); W.grad
W.inverse().sum().backward(); W.grad
x = torch.zeros(2, 2, requires_grad=True); torch.cdist(x, x).sum().backward(); x.grad
x = torch.zeros(2, requires_grad=True); (x.atan2(x) + x.hypot(v[:2]) + x.abs() + x.sign() + x.var() + x.xlogy(x + 1)).sum().backward(); x.grad
x = torch.zeros(2, requires_grad=True); (x ** 2).sqrt().sum().backward(); x.grad
x = torch.zeros(2, requires_grad=True); (x / x.norm().clamp_min(1e-12)).sum().backward(); x.grad
x = torch.zeros(2, requires_grad=True); (x * x.log()).sum().backward(); x.grad
x = tensor([-1.0, 1.0], requires_grad=True); (x.acos() + x.atanh()).sum().backward(); x.grad
torch.autograd.set_detect_anomaly(True); r = torch.is_anomaly_enabled(); torch.autograd.set_detect_anomaly(False); r
isinstance(v, torch.Tensor), isinstance(v, torch.FloatTensor), torch.is_tensor(a), torch.numel(m), type(v).__name__, str(v.dtype), v.dtype == torch.float
x = m.T; x.contiguous().view(-1), x.reshape(-1), x.flatten(), x.is_contiguous(), m.contiguous() is m, m.flatten().data_ptr() == m.data_ptr()
x = m.T.reshape(-1); x[0] = 9; y = m.reshape(-1); y[1] = 8; z = m.flatten(); z[2] = 7; m
x = m.float(); x += 1; y = m.double(); y += 1; z = m.to(torch.float32, copy=True); z += 1; m
x = m.clone().numpy(); y = np.array(m); y[0] = 5; z = np.asarray(m); z[1] = 7; m
"""

SNIPPETS = [
    line
    for text in (
        CREATION,
        PYTHON_AND_NUMPY,
        KEYWORDS,
        INDEXING,
        AUTOGRAD,
        PRINTING,
        RANDOM,
        TIES,
        EDGES_AND_ERRORS,
        GRAD_FN_NAMES.replace("; ", "\n"),
    )
    for line in text.strip().splitlines()
]
