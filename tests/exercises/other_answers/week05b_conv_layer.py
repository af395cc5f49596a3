def patches(x, kh, kw, stride=1, padding=0):
    def cut(array, **padding_value):
        padded = np.pad(array, [(0, 0)] * 2 + [(padding, padding)] * 2, **padding_value)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (kh, kw), (2, 3))
        return np.moveaxis(windows[:, :, ::stride, ::stride], 1, 3)

    def rule(grad):
        places = cut(np.arange(1, x.data.size + 1).reshape(x.shape), constant_values=0)
        return (np.bincount(places.ravel(), grad.ravel(), x.data.size + 1)[1:].reshape(x.shape),)

    return record(cut(x.data), [x], rule)


def conv2d(x, weight, bias, stride=1, padding=0):
    cut = patches(x, *weight.shape[2:], stride=stride, padding=padding)
    out = weight.reshape(len(weight), -1) @ cut.reshape(-1, weight.data[0].size).T
    return out.reshape(-1, *cut.shape[:3]).transpose(0, 1) + bias.reshape(-1, 1, 1)
