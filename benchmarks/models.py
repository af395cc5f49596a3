"""Training steps beyond the usual image classifier: small batches, unusual layers and hand-written loops.

Each function takes the framework and returns one step to time. A step returns its loss, so that the
frameworks can be checked against each other.
"""

import inspect

from steps import classifier, descend, labels, mlp, normal


def mlp_batch_1(torch):
    return classifier(torch, mlp(torch.nn, 20, 50, 50, 5), normal(torch, 1, 20), 5)


def mlp_wide(torch):
    return classifier(torch, mlp(torch.nn, 784, 1024, 1024, 10), normal(torch, 64, 784))


def mlp_batchnorm_dropout(torch):
    nn = torch.nn
    model = nn.Sequential(
        nn.Linear(300, 200), nn.BatchNorm1d(200), nn.ReLU(), nn.Dropout(0.3), nn.Linear(200, 10)
    )
    return classifier(torch, model, normal(torch, 100, 300))


def _lenet(nn):
    return nn.Sequential(
        *(nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), mlp(nn, 400, 120, 84, 10)),
    )


def lenet_batch_4(torch):
    return classifier(torch, _lenet(torch.nn), normal(torch, 4, 3, 32, 32))


def lenet_batch_1(torch):
    return classifier(torch, _lenet(torch.nn), normal(torch, 1, 3, 32, 32))


def cnn_32_64_dropout(torch):
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25)),
        *(nn.Flatten(), mlp(nn, 9216, 128, 10)),
    )
    return classifier(torch, model, normal(torch, 64, 1, 28, 28))


def cnn_strided(torch):
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(3, 16, 4, 2, 1), nn.LeakyReLU(0.2, True), nn.Conv2d(16, 32, 4, 2, 1), nn.BatchNorm2d(32)),
        *(nn.LeakyReLU(0.2, True), nn.Conv2d(32, 64, 3, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )
    return classifier(torch, model, normal(torch, 32, 3, 32, 32))


def cnn_residual(torch):
    nn = torch.nn

    class Block(nn.Sequential):
        def forward(self, x):
            return (x + super().forward(x)).relu()

    def unit(channels):
        return nn.Conv2d(channels, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16)

    blocks = [Block(*unit(16), nn.ReLU(inplace=True), *unit(16)) for _ in range(2)]
    model = nn.Sequential(*unit(3), *blocks, nn.AvgPool2d(4), nn.Flatten(), nn.Linear(256, 10))
    return classifier(torch, model, normal(torch, 16, 3, 16, 16))


def transposed_decoder(torch):
    nn, code, images = torch.nn, normal(torch, 32, 20, 1, 1), normal(torch, 32, 1, 28, 28).tanh()
    model = nn.Sequential(
        *(
            nn.ConvTranspose2d(20, 64, 7),
            nn.BatchNorm2d(64),
            nn.ReLU(True),
            nn.ConvTranspose2d(64, 32, 4, 2, 1),
        ),
        *(nn.BatchNorm2d(32), nn.ReLU(True), nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Tanh()),
    )
    optimizer = torch.optim.Adam(model.parameters())
    return lambda: descend(optimizer, nn.functional.mse_loss(model(code), images))


def text_cnn(torch):
    nn = torch.nn
    table, words, y = nn.Embedding(2000, 32), labels(torch, 2000, 32, 50), labels(torch, 4, 32)
    model = nn.Sequential(nn.Conv1d(32, 48, 5), nn.ReLU(), nn.MaxPool1d(46), nn.Flatten(), nn.Linear(48, 4))
    optimizer = torch.optim.Adam([table.weight, *model.parameters()])
    return lambda: descend(optimizer, nn.functional.cross_entropy(model(table(words).transpose(1, 2)), y))


def _sequence(torch, layer, steps, batch):
    x, optimizer = (
        normal(torch, steps, batch, layer.input_size),
        torch.optim.RMSprop(layer.parameters(), 1e-3),
    )
    return lambda: descend(optimizer, (layer(x)[0][-1] - 1).pow(2).mean())


def gru(torch):
    return _sequence(torch, torch.nn.GRU(16, 64, 2), 25, 16)


def lstm_small(torch):
    return _sequence(torch, torch.nn.LSTM(8, 32, bidirectional=True), 20, 4)


def lstm_cell_loop(torch):
    cell, x = torch.nn.LSTMCell(10, 50), normal(torch, 30, 8, 10)
    optimizer = torch.optim.SGD(cell.parameters(), 0.01)

    def step():
        state, outputs = None, []
        for row in x:
            state = cell(row, state)
            outputs.append(state[0])
        return descend(optimizer, torch.stack(outputs).pow(2).mean())

    return step


def transformer_encoder(torch):
    nn = torch.nn
    layer = nn.TransformerEncoderLayer(48, 4, 96, activation="gelu", batch_first=True)
    model = nn.Sequential(nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(20 * 48, 10))
    return classifier(torch, model, normal(torch, 16, 20, 48))


def hand_written_descent(torch):
    x, y = normal(torch, 64, 20), normal(torch, 64, 3)
    weights = [(0.1 * torch.randn(shape)).requires_grad_() for shape in ((20, 40), (40,), (40, 3), (3,))]

    def step():
        loss = (((x @ weights[0] + weights[1]).clamp(min=0) @ weights[2] + weights[3] - y) ** 2).mean()
        loss.backward()
        with torch.no_grad():
            for weight in weights:
                weight -= 0.01 * weight.grad
                weight.grad.zero_()
        return loss.item()

    return step


def hand_written_language_model(torch):
    context, following = labels(torch, 27, 500, 3), labels(torch, 27, 500)
    table, w1, w2 = (
        (0.3 * torch.randn(shape)).requires_grad_() for shape in ((27, 10), (30, 100), (100, 27))
    )

    def step():
        rows = torch.randint(0, 500, (32,))
        counts = (torch.tanh(table[context[rows]].view(-1, 30) @ w1) @ w2).exp()
        loss = -(counts / counts.sum(1, keepdim=True))[torch.arange(32), following[rows]].log().mean()
        table.grad = w1.grad = w2.grad = None
        loss.backward()
        for weight in (table, w1, w2):
            weight.data += -0.1 * weight.grad
        return loss.item()

    return step


def vae(torch):
    nn, x = torch.nn, normal(torch, 100, 784).sigmoid()
    encoder, decoder = mlp(nn, 784, 200, 40), mlp(nn, 20, 200, 784)
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()])

    def step():
        mean, log_var = encoder(x).chunk(2, 1)
        decoded = decoder(mean + torch.randn_like(mean) * (0.5 * log_var).exp()).sigmoid()
        divergence = -0.5 * torch.sum(1 + log_var - mean.pow(2) - log_var.exp())
        return descend(
            optimizer, nn.functional.binary_cross_entropy(decoded, x, reduction="sum") + divergence
        )

    return step


def reinforce_episode(torch):
    policy, states = mlp(torch.nn, 4, 64, 2), normal(torch, 20, 4)
    optimizer = torch.optim.Adam(policy.parameters())

    def step():
        log_probs = []
        for state in states:
            choice = torch.distributions.Categorical(policy(state.unsqueeze(0)).softmax(-1))
            log_probs.append(choice.log_prob(choice.sample()))
        return descend(optimizer, -torch.cat(log_probs).sum())

    return step


def ppo_update(torch):
    policy, log_std = mlp(torch.nn, 8, 64, 64, 2), torch.zeros(2, requires_grad=True)
    states, actions, advantages = normal(torch, 64, 8), normal(torch, 64, 2), normal(torch, 64)
    parameters = [*policy.parameters(), log_std]
    optimizer = torch.optim.Adam(parameters, 3e-4)

    def step():
        choice = torch.distributions.Normal(policy(states), log_std.exp())
        ratio = (choice.log_prob(actions).sum(1) + 2.5).exp()
        loss = (
            -torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
            - choice.entropy().mean()
        )
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 0.5)
        optimizer.step()
        return loss.item()

    return step


def gradient_penalty(torch):
    nn = torch.nn
    critic = nn.Sequential(
        nn.Linear(64, 128), nn.LeakyReLU(0.2), nn.Linear(128, 128), nn.LeakyReLU(0.2), nn.Linear(128, 1)
    )
    x, optimizer = normal(torch, 64, 64).requires_grad_(), torch.optim.Adam(critic.parameters())

    def step():
        score = critic(x)
        (slope,) = torch.autograd.grad(score, x, torch.ones_like(score), create_graph=True)
        return descend(optimizer, score.mean() + 10 * ((slope.norm(2, dim=1) - 1) ** 2).mean())

    return step


def differential_equation(torch):
    nn = torch.nn
    net = nn.Sequential(nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))
    t, optimizer = normal(torch, 100, 1).requires_grad_(), torch.optim.Adam(net.parameters())

    def step():
        u = net(t)
        (velocity,) = torch.autograd.grad(u.sum(), t, create_graph=True)
        (acceleration,) = torch.autograd.grad(velocity.sum(), t, create_graph=True)
        return descend(optimizer, (acceleration + u - t.sin()).pow(2).mean())

    return step


def zoo_gpt(torch):
    """The network in zoo/gpt.py at its default size. Its own source is run on either framework."""
    from tinygrad_edu.zoo import gpt

    class LanguageModel(torch.nn.Module):
        def __init__(self, alphabet):
            super().__init__()

    names = vars(gpt) | {"te": torch, "nn": torch.nn, "LanguageModel": LanguageModel}
    exec("".join(map(inspect.getsource, (gpt.SelfAttention, gpt.Block, gpt.GPT))), names)
    model, text = names["GPT"](range(65)), labels(torch, 65, 16, 65)
    optimizer, following = torch.optim.AdamW(model.parameters()), text[:, 1:].flatten()
    loss = torch.nn.CrossEntropyLoss()
    return lambda: descend(optimizer, loss(model(text[:, :-1]).flatten(0, 1), following))
