"""A plain PyTorch script, to be run under both frameworks: ten epochs of digits, or one of an IDX folder."""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from tinygrad_edu.data import datasets

folder = sys.argv[1] if len(sys.argv) > 1 else None
data = datasets.images(folder)
x_train, y_train, x_test, y_test = (torch.tensor(array) for array in data.arrays)
(height, width), brightest = data.size, float(x_train.max())
del data


def block(inputs, outputs):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
    )


def scores(images):
    return model(images.view(-1, 1, height, width) / brightest)


torch.manual_seed(0)
model = nn.Sequential(
    block(1, 32), block(32, 64), nn.Flatten(), nn.Linear(64 * (height // 4) * (width // 4), 10)
)
optimizer = torch.optim.Adam(model.parameters())
for _ in range(1 if folder else 10):
    for images, labels in DataLoader(TensorDataset(x_train, y_train), batch_size=64, shuffle=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores(images), labels.long()).backward()
        optimizer.step()

model.eval()
with torch.no_grad():
    predicted = torch.cat([scores(images).argmax(1) for images in x_test.split(64)])
print("test accuracy", (predicted == y_test).float().mean().item())
