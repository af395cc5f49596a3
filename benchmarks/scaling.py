"""Work that should cost ten times as much when it is ten times as large, and could easily cost a hundred."""

from functools import partial

from steps import classifier, descend, labels, mlp, normal


def graph_depth(n, torch):
    def step():
        h = x = torch.ones(4, requires_grad=True)
        for _ in range(n):
            h = (h * x).tanh()
        h.sum().backward()

    return step


def batch(n, torch):
    return classifier(torch, mlp(torch.nn, 64, 128, 10), normal(torch, n, 64))


def sequence_length(n, torch):
    layer, x = torch.nn.LSTM(8, 32), normal(torch, n, 8, 8)
    return lambda: layer(x)[0].mean().backward()


def reads_in_a_loop(n, torch):
    x = normal(torch, n, 256).requires_grad_()
    return lambda: sum(x[t] for t in range(n)).sum().backward()


def writes_in_a_loop(n, torch):
    w = normal(torch, 256).requires_grad_()

    def step():
        out = torch.zeros(n + 1, 256)
        for t in range(n):
            out[t + 1] = (out[t] + w).tanh()
        out.sum().backward()

    return step


def embedding_lookups_and_vocabulary(n, torch):
    table, words = torch.nn.Embedding(10 * n, 32), labels(torch, 10 * n, n, 8)
    optimizer = torch.optim.SGD(table.parameters(), 0.1)
    return lambda: descend(optimizer, sum(table(row) for row in words).sum())


def data_set(n, torch):
    data = torch.utils.data
    loader = data.DataLoader(data.TensorDataset(normal(torch, n, 16)), batch_size=32, shuffle=True)
    return lambda: sum(1 for _ in loader)


_SIZES = {
    graph_depth: 500,
    batch: 512,
    sequence_length: 100,
    reads_in_a_loop: 300,
    writes_in_a_loop: 300,
    embedding_lookups_and_vocabulary: 200,
    data_set: 10_000,
}
SMALLER = {work.__name__: size for work, size in _SIZES.items()}
WORKLOADS = {
    f"{work.__name__} {n}": partial(work, n) for work, size in _SIZES.items() for n in (size, 10 * size)
}
