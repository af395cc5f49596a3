import numpy as np


def step(self):
    for p in self.params:
        if p.grad is not None:
            g, state = p.grad.numpy(), vars(self).setdefault("state", {})
            t, m, v = state.get(id(p), (0, 0, 0))
            t, m, v = state[id(p)] = t + 1, m + (1 - self.beta1) * (g - m), v + (1 - self.beta2) * (g * g - v)
            p.data = p.data - self.lr / (1 - self.beta1**t) * m / (
                np.sqrt(v / (1 - self.beta2**t)) + self.eps
            )


Adam.step = step
