import numpy as np


def forward(self, x, state):
    parts = (self.from_input(x) + self.from_hidden(state[0])).reshape(len(x), 4, -1).transpose(0, 1)
    i, f, _, o = torch.sigmoid(parts)
    c = f * state[1] + i * torch.tanh(parts[2])
    return o * torch.tanh(c), c


LSTMCell.forward = forward


def clip_grad_norm_(parameters, max_norm):
    grads = [p.grad.data for p in parameters if p.grad is not None]
    norm = float(np.linalg.norm(np.concatenate([grad.ravel() for grad in grads])))
    for grad in grads:
        grad *= min(1, max_norm / (norm + 1e-6))
    return norm
