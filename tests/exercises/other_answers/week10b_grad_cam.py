def look_inside(model, layer, x, classes):
    kept = {}

    def cut_here(module, inputs, output):
        kept["A"] = output.detach().requires_grad_()
        return kept["A"]

    with layer.register_forward_hook(cut_here):
        model(x).gather(1, classes[:, None]).sum().backward(inputs=[kept["A"]])
    return kept["A"], kept["A"].grad


def grad_cam(model, layer, x, classes):
    maps = F.interpolate(heat(*look_inside(model, layer, x, classes)), size=x.shape[-2:], mode="bilinear")
    return maps / (maps.flatten(1).max(1).values.view(-1, 1, 1, 1) + 1e-8)


def suspect(model, layer, x, y, boxes):
    means = [
        share_inside(grad_cam(model, layer, x[y == k], y[y == k]), boxes[y == k]).mean()
        for k in range(y.max() + 1)
    ]
    return torch.stack(means).argmin()
