"""Pieces that the timed training steps share."""

from itertools import pairwise

import numpy as np


def normal(torch, *shape):
    return torch.tensor(np.random.default_rng(1).standard_normal(shape).astype(np.float32))


def labels(torch, classes, *shape):
    return torch.tensor(np.random.default_rng(2).integers(0, classes, shape))


def mlp(nn, *sizes):
    layers = []
    for fan_in, fan_out in pairwise(sizes):
        layers += [nn.Linear(fan_in, fan_out), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


def classifier(torch, model, x, classes=10):
    y, optimizer = labels(torch, classes, len(x)), torch.optim.Adam(model.parameters())
    return lambda: descend(optimizer, torch.nn.functional.cross_entropy(model(x), y))
