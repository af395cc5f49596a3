def probe(model, x, y, steps, lr):
    features = model.eval()[:2](x).detach()
    optimizer = optim.Adam(model.parameters(), lr=lr)
    for _ in range(steps):
        nn.CrossEntropyLoss()(model.head(features), y).backward()
        optimizer.step()
        model.zero_grad()


def fine_tuning_mode(model):
    model.apply(lambda layer: setattr(layer, "training", not isinstance(layer, nn.BatchNorm2d)))


def two_rates(model, body_lr, head_lr):
    optimizer = optim.Adam(model.head.parameters(), lr=head_lr)
    optimizer.add_param_group({"params": list(model.body.parameters()), "lr": body_lr})
    return optimizer


def adapt(pretrained, x, y):
    model = with_new_head(pretrained, 5)
    probe(model, x, y, 300, 0.01)
    return model
