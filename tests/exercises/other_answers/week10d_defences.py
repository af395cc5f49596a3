def random_start(x, eps):
    return (x + torch.empty_like(x).uniform_(-eps, eps)).clamp(0, 1)


def bounds(model, low, high):
    for layer in model:
        if isinstance(layer, nn.ReLU):
            low, high = low.relu(), high.relu()
            continue
        up, down = layer.weight.clamp(min=0).T, layer.weight.clamp(max=0).T
        low, high = low @ up + high @ down + layer.bias, high @ up + low @ down + layer.bias
    return [low, high]


def train(x, y):
    def one_step(model, x, y):
        start = random_start(x, 0.15).requires_grad_()
        F.cross_entropy(model(start), y).backward()
        return (x + (start.detach() - x + 0.2 * start.grad.sign()).clamp(-0.15, 0.15)).clamp(0, 1)

    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = optim.Adam(model.parameters(), lr=0.005)
    for _ in range(50):
        for rows in torch.randperm(len(x)).split(64):
            adversarial_step(model, optimizer, x[rows], y[rows], one_step)
    return model
