def unbroadcast(grad, shape):
    padded = (1,) * (grad.ndim - len(shape)) + shape
    return grad.sum(tuple(i for i, size in enumerate(padded) if size == 1)).reshape(shape)
