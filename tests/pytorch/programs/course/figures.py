"""Not a program: the data set that the others import. Seven-segment digits, shaped as MNIST's are."""

import numpy as np
import torch
from torch.utils.data import Dataset

SEGMENTS = {
    "a": np.s_[4:7, 8:20],
    "b": np.s_[4:15, 17:20],
    "c": np.s_[13:24, 17:20],
    "d": np.s_[21:24, 8:20],
    "e": np.s_[13:24, 8:11],
    "f": np.s_[4:15, 8:11],
    "g": np.s_[13:16, 8:20],
}
LIT = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


class Figures(Dataset):
    def __init__(self, count, transform=None):
        rng = np.random.default_rng(count)
        self.targets = rng.integers(0, 10, count)
        self.data = rng.uniform(0, 0.2, (count, 28, 28))
        for image, label in zip(self.data, self.targets, strict=True):
            for segment in LIT[label]:
                image[SEGMENTS[segment]] += 0.25
            image[:] = np.roll(image, rng.integers(-2, 3, 2), (0, 1))
        self.transform = transform

    def __len__(self):
        return len(self.data)

    def __getitem__(self, index):
        image = torch.from_numpy(self.data[index]).float().unsqueeze(0)
        return self.transform(image) if self.transform else image, int(self.targets[index])
