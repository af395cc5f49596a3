import numpy as np


def forward(self, x):
    if self.training and self.p == 1:
        return 0 * x
    return np.random.binomial(1, 1 - self.p, x.shape) / (1 - self.p) * x if self.training else x


Dropout.forward = forward
