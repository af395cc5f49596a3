def descend(model, x, y, lr, steps):
    losses = []
    while len(losses) < steps:
        loss = F.cross_entropy(model.forward(x), y)
        losses += [float(loss.data)]
        loss.backward()
        for p in model.parameters():
            p.data, p.grad = p.data - lr * p.grad.data, None
    return losses


def threshold_for_recall(scores, is_positive, recall):
    return max(score for score in scores if np.mean(scores[is_positive] >= score) >= recall)


def train(x, y):
    descend(model := nn.Sequential(nn.Linear(64, 10)), x, y, 0.5, 300)
    return model
