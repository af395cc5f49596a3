import numpy as np


def train_epoch(model, optimizer, x, y, batch_size):
    losses = []
    for rows in np.split(np.arange(len(x)), range(batch_size, len(x), batch_size)):
        model.train().zero_grad()
        (loss := F.cross_entropy(model(x[rows]), y[rows])).backward()
        optimizer.step()
        losses += [loss.item()] * len(rows)
    return np.mean(losses)


def accuracy(model, x, y):
    was_training = model.training
    with torch.no_grad():
        right = np.argmax(model.eval()(x).data, 1) == y.data
    model.train(was_training)
    return right.mean()
