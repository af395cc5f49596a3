def _with_axes(array, dim, keepdim):
    return array if keepdim or dim is None else np.expand_dims(array, dim)


def sum(x, dim=None, keepdim=False):
    out = np.sum(x.data, dim, keepdims=keepdim)
    return record(out, [x], lambda grad: (np.ones(x.shape) * _with_axes(grad, dim, keepdim),))


def mean(x, dim=None, keepdim=False):
    out = np.mean(x.data, dim, keepdims=keepdim)
    share = np.full(x.shape, out.size / x.data.size)
    return record(out, [x], lambda grad: (share * _with_axes(grad, dim, keepdim),))


def amax(x, dim=None, keepdim=False):
    won = x.data == x.data.max(dim, keepdims=True)
    return record(
        x.data.max(dim, keepdims=keepdim),
        [x],
        lambda grad: (won / won.sum(dim, keepdims=True) * _with_axes(grad, dim, keepdim),),
    )


def getitem(x, index):
    def rule(grad):
        np.add.at(out := np.zeros_like(x.data), index, grad)
        return (out,)

    return record(x.data[index], [x], rule)


def stack(tensors, dim=0):
    out = np.stack([each.numpy() for each in tensors], dim)
    return record(out, tensors, lambda grad: [np.take(grad, i, dim) for i in range(len(tensors))])
