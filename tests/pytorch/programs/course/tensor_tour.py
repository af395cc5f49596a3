"""Week 1: tensors, NumPy, broadcasting, views and a first gradient."""

import copy

import numpy as np
import torch
from torch.autograd import Variable

torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
print("device:", device)

x = torch.arange(12, dtype=torch.float32).reshape(3, 4).to(device)
print(x, x.shape, x.dtype, x.numel(), x.size(1), x.shape == torch.Size([3, 4]))
print(torch.rand(2, 3), torch.randn(2), torch.randint(0, 10, (5,)), torch.randperm(6))
print(torch.FloatTensor([1, 2]), torch.LongTensor([[1], [2]]), isinstance(x, torch.FloatTensor), x.type())

print(x[1], x[:, -1], x[x > 8], x[[0, 2], [1, 3]])
x[0][1] = -1
x[2, ::2] += 100
print(x)
print(x.sum(axis=0), x.mean(dim=1, keepdims=True), x.T @ x, torch.cat([x, x], dim=1).shape)
values, indices = x.max(1)
print(values, indices, x.max(1)[1], x.max(dim=0).values, x.max(1))
print(torch.arange(3).unsqueeze(1) * torch.tensor([0.5, 2.0]))

result = torch.empty(3, 4)
torch.add(x, 1, out=result)
print(result.view(-1, 6), list(range(torch.tensor(3))))

array = np.ones(3)
shared = torch.from_numpy(array)
array += 1
shared.numpy()[0] = 7
print(shared, array, np.asarray(shared.float()).dtype)

w = Variable(torch.ones(2, 2), requires_grad=True)
out = ((w + 2) ** 2 * 3).mean()
print(out, f"{out:.3f}", out.grad_fn.next_functions[0][0].name())
out.backward()
print(w.grad, copy.deepcopy(w))
with torch.no_grad():
    print((w * 2).requires_grad, w.detach().requires_grad)
