def scores(model, x, classes):
    return model(x).gather(1, classes[:, None]).squeeze(1)


def smooth_grad(model, x, classes, noise, copies):
    many = x.repeat(copies, 1, 1, 1)
    return saliency(model, torch.normal(many, noise), classes.repeat(copies)).view(copies, *x.shape).mean(0)


def integrated_gradients(model, x, classes, baseline, steps):
    total = torch.zeros_like(x)
    for share in torch.linspace(0, 1, 2 * steps + 1)[1::2]:
        total += saliency(model, torch.lerp(baseline, x, share), classes)
    return total / steps * (x - baseline)


def delete_most_credited(x, credit, count):
    left = x.clone()
    for image, each in zip(left, credit, strict=True):
        image.view(-1)[each.flatten().argsort(descending=True)[:count]] = 0
    return left
