def soft_loss(logits, targets, temperature):
    return F.kl_div(F.log_softmax(logits / temperature, -1), targets, reduction="batchmean") * temperature**2


def combined_loss(logits, targets, y, temperature, trust):
    hard = F.cross_entropy(logits, y, ignore_index=-1, reduction="sum") / (y != -1).sum().clamp(min=1)
    return torch.lerp(hard, soft_loss(logits, targets, temperature), trust)


def distil(teacher, x):
    model = nn.Sequential(nn.Linear(64, 21), nn.GELU(), nn.Linear(21, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(1000):
        made_up = (blends(x, 128) + 0.3 * torch.randn(128, 64)).clamp(0, 1)
        optimizer.zero_grad()
        soft_loss(model(made_up), soft_targets([teacher], made_up, 2), 2).backward()
        optimizer.step()
    return model
