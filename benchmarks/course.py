"""Training steps as a course writes them. Each takes the framework and returns one step to time."""

import copy

import numpy as np
from steps import classifier, descend, labels, mlp, normal


def scalar_graph(torch):
    def step():
        x = torch.tensor(0.5, requires_grad=True)
        h = x
        for _ in range(100):
            h = (h * x + 0.1).tanh()
        h.backward()
        return x.grad.item()

    return step


def logistic_regression(torch):
    model, loss = torch.nn.Linear(30, 1), torch.nn.BCEWithLogitsLoss()
    x, y = normal(torch, 455, 30), labels(torch, 2, 455, 1).float()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    return lambda: descend(optimizer, loss(model(x), y))


def mlp_epoch_with_loader(torch, capture):
    data = torch.utils.data.TensorDataset(normal(torch, 1438, 64), labels(torch, 10, 1438))
    loader = torch.utils.data.DataLoader(data, batch_size=32, shuffle=True)
    model, loss = mlp(torch.nn, 64, 64, 10), torch.nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters())
    step = capture(lambda x, y: descend(optimizer, loss(model(x), y)))
    return lambda: sum(step(x, y).item() for x, y in loader)


def mlp_784(torch):
    return classifier(torch, mlp(torch.nn, 784, 256, 128, 10), normal(torch, 128, 784))


def autoencoder(torch):
    model, x = mlp(torch.nn, 784, 128, 32, 128, 784), normal(torch, 64, 784).sigmoid()
    optimizer = torch.optim.Adam(model.parameters())
    return lambda: descend(optimizer, torch.nn.functional.mse_loss(model(x).sigmoid(), x))


def gan(torch):
    nn, real = torch.nn, normal(torch, 64, 64).tanh()
    generator = nn.Sequential(mlp(nn, 16, 128, 128, 64), nn.Tanh())
    critic = nn.Sequential(nn.Linear(64, 128), nn.LeakyReLU(0.2), nn.Linear(128, 1))
    for_generator = torch.optim.Adam(generator.parameters(), 2e-4, betas=(0.5, 0.999))
    for_critic = torch.optim.Adam(critic.parameters(), 2e-4, betas=(0.5, 0.999))
    loss, ones, zeros = nn.BCEWithLogitsLoss(), torch.ones(64, 1), torch.zeros(64, 1)

    def step():
        fake = generator(torch.randn(64, 16))
        descend(for_critic, loss(critic(real), ones) + loss(critic(fake.detach()), zeros))
        return descend(for_generator, loss(critic(fake), ones))

    return step


def cnn_8x8(torch):
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128, 10),
    )
    return classifier(torch, model, normal(torch, 32, 1, 8, 8))


def cnn_28x28(torch):
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(1, 16, 5, padding=2),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 10),
    )
    return classifier(torch, model, normal(torch, 64, 1, 28, 28))


def rnn_cell_loop(torch):
    cell, head = torch.nn.RNNCell(28, 64), torch.nn.Linear(64, 10)
    x, y = normal(torch, 28, 32, 28), labels(torch, 10, 32)
    optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()])

    def step():
        h = torch.zeros(32, 64)
        for t in range(len(x)):
            h = cell(x[t], h)
        return descend(optimizer, torch.nn.functional.cross_entropy(head(h), y))

    return step


def char_lstm(torch):
    nn, text = torch.nn, labels(torch, 65, 32, 33)
    embed, lstm, head = nn.Embedding(65, 32), nn.LSTM(32, 128, batch_first=True), nn.Linear(128, 65)
    optimizer = torch.optim.Adam(nn.ModuleList([embed, lstm, head]).parameters())

    def step():
        logits = head(lstm(embed(text[:, :-1]))[0]).reshape(-1, 65)
        return descend(optimizer, nn.functional.cross_entropy(logits, text[:, 1:].reshape(-1)))

    return step


def transformer(torch):
    nn, F, (batch, length, width, heads) = torch.nn, torch.nn.functional, (16, 32, 64, 4)
    text, future = labels(torch, 65, batch, length + 1), torch.ones(length, length).tril() == 0

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
            self.out = nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.LayerNorm(width), mlp(nn, width, 4 * width, width))

        def forward(self, x):
            parts = self.qkv(self.norm(x)).split(width, dim=2)
            q, k, v = (p.view(batch, length, heads, -1).transpose(1, 2) for p in parts)
            scores = (q @ k.transpose(-2, -1) * 0.25).masked_fill(future, float("-inf"))
            mixed = (F.softmax(scores, dim=-1) @ v).transpose(1, 2).reshape(x.shape)
            x = x + self.out(mixed)
            return x + self.mlp(x)

    model = nn.Sequential(nn.Embedding(65, width), Block(), Block(), nn.Linear(width, 65))
    optimizer = torch.optim.AdamW(model.parameters())
    inputs, targets = text[:, :-1], text[:, 1:].reshape(-1)
    return lambda: descend(optimizer, F.cross_entropy(model(inputs).view(-1, 65), targets))


def dqn_update(torch):
    q = mlp(torch.nn, 4, 120, 84, 2)
    frozen, optimizer = copy.deepcopy(q), torch.optim.Adam(q.parameters(), 2.5e-4)
    state, action = normal(torch, 128, 4), labels(torch, 2, 128, 1)
    following, reward = state * 0.9, torch.ones(128)

    def step():
        with torch.no_grad():
            target = reward + 0.99 * frozen(following).max(dim=1)[0]
        chosen = q(state).gather(1, action).squeeze()
        return descend(optimizer, torch.nn.functional.mse_loss(chosen, target))

    return step


def ddpg_update(torch):
    nn, state = torch.nn, normal(torch, 128, 3)
    actor, critic = nn.Sequential(mlp(nn, 3, 128, 128, 1), nn.Tanh()), mlp(nn, 4, 128, 128, 1)
    slow_actor, slow_critic = copy.deepcopy(actor), copy.deepcopy(critic)
    for_actor, for_critic = (torch.optim.Adam(m.parameters()) for m in (actor, critic))
    action, following, reward = state[:, :1].tanh(), state * 0.9, -state[:, 1:2].abs()

    def step():
        with torch.no_grad():
            target = reward + 0.99 * slow_critic(torch.cat([following, slow_actor(following)], 1))
        value = critic(torch.cat([state, action], 1))
        loss = descend(for_critic, nn.functional.mse_loss(value, target))
        descend(for_actor, -critic(torch.cat([state, actor(state)], 1)).mean())
        for fast, slow in ((actor, slow_actor), (critic, slow_critic)):
            for p, s in zip(fast.parameters(), slow.parameters(), strict=True):
                s.data.copy_(0.005 * p.data + 0.995 * s.data)
        return loss

    return step


def single_inference(torch, capture):
    q, observation = mlp(torch.nn, 4, 120, 84, 2), np.float32([0.1, -0.2, 0.3, 0.4])

    @capture
    def best(state):
        with torch.no_grad():
            return q(state.unsqueeze(0)).max().item()

    return lambda: best(torch.from_numpy(observation))
