def apply_masks(model, masks):
    for name, p in model.named_parameters():
        if name in masks:
            p.data[~masks[name]] = 0


def remove_units(first, second, keep):
    importance = (first.weight**2).sum(1) * (second.weight**2).sum(0)
    units = importance.argsort()[-keep:].sort().values
    one, other = nn.Linear(first.in_features, keep), nn.Linear(keep, second.out_features)
    one.weight.data, one.bias.data = first.weight.data[units], first.bias.data[units]
    other.weight.data, other.bias.data = second.weight.data[:, units], second.bias.data.clone()
    return one, other


def prune(model, x, y):
    for stage in range(1, 11):
        masks = choose_masks(model, 1 - 0.05 ** (stage / 10))
        apply_masks(model, masks)
        optimizer = optim.Adam(model.parameters(), lr=0.005)
        for _ in range(6):
            for rows in torch.randperm(len(x)).split(64):
                masked_step(model, masks, optimizer, x[rows], y[rows])
