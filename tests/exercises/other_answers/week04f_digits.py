import numpy as np


def fit(model, optimizer, data, epochs, patience, batch_size=32):
    (x, y, *validation), scores, waited, order = data, [], 0, np.arange(len(data[0]))
    while len(scores) < epochs and waited < patience:
        np.random.shuffle(order)
        loss = train_epoch(model, optimizer, Tensor(x.data[order]), Tensor(y.data[order]), batch_size)
        print(f"loss {loss:.3f}, training accuracy {accuracy(model, x, y):.1%}")
        score, waited = accuracy(model, *validation), waited + 1
        if score > max(scores, default=-1):
            best, waited = model.state_dict(), 0
        scores.append(score)
    model.load_state_dict(best)
    return scores


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = nn.Linear(64, 64), nn.Linear(64, 10)

    def forward(self, x):
        return self.out(torch.tanh(self.hidden(x)))


def train(*data):
    model = Net()
    fit(model, optim.Momentum(model.parameters(), lr=0.1), data, epochs=30, patience=8, batch_size=16)
    return model
