import numpy as np


def start(self, in_features, out_features, bias=True):
    nn.Module.__init__(self)
    bound = 1 / np.sqrt(in_features)
    self.bias = nn.Parameter(Tensor(np.random.uniform(-bound, bound, out_features))) if bias else None
    self.weight = nn.Parameter(torch.rand((out_features, in_features)) * 2 * bound - bound)


def forward(self, x):
    out = torch.matmul(x, self.weight.transpose(1, 0))
    if self.bias is not None:
        out += self.bias
    return out


Linear.__init__, Linear.forward = start, forward
