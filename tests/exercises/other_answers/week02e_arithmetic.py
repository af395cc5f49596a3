def sub(a, b):
    return a + -b


def div(a, b):
    return a * b.float() ** -1


def sigmoid(x):
    out = 1 / (1 + np.exp(-np.clip(x.data, -500, 500)))
    return record(out, (x,), lambda grad: [grad * (out - out * out)])


def relu(x):
    return x * (x > 0)


def matmul(a, b):
    def rule(grad):
        if a.ndim == 1:
            return b.data @ grad, np.outer(a.data, grad)
        return grad @ b.data.mT, unbroadcast(a.data.mT @ grad, b.shape)

    return record(np.matmul(a.data, b.data), (a, b), rule)
