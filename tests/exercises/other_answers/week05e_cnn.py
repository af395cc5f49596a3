def shift(images, down, right):
    moved = np.roll(np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)]), (down, right), (2, 3))
    return moved[..., 1:-1, 1:-1]


def augment(x, y):
    copies = [shift(x.numpy(), i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if not i * j]
    return torch.tensor(np.stack(copies, 1).reshape(-1, *x.shape[1:])), torch.tensor(y.numpy().repeat(5))


def make_cnn():
    first = nn.Sequential(nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
    second = nn.Sequential(nn.Conv2d(16, 32, 3), nn.BatchNorm2d(32), nn.ReLU())
    return nn.Sequential(first, second, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(128, 10))
