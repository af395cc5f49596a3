def project(attempt, x, eps):
    return (x + (attempt - x).clip(-eps, eps)).clip(0, 1)


def margin(logits, y):
    top = logits.topk(2, dim=1)
    rival = torch.where(top.indices[:, 0] == y, top.values[:, 1], top.values[:, 0])
    return rival - logits.gather(1, y[:, None])[:, 0]


def break_defence(model, x, y, eps):
    return pgd(model, x, y, eps, eps / 4, 10, lambda logits, y: cross_entropy(logits / 1000, y))
