def split(x, y, held_back, rng):
    val = np.zeros(len(x), bool)
    val[rng.choice(len(x), held_back, replace=False)] = True
    return x[~val], y[~val], x[val], y[val]


def standardise(x_train, x_other):
    scale = np.where(np.ptp(x_train, axis=0) > 0, x_train.std(0), 1)
    return [(x - x_train.mean(0)) / scale for x in (x_train, x_other)]


def descend(x, y, lr, steps, l2=0.0):
    w, b = np.zeros(x.shape[1]), 0
    for _ in range(steps):
        grads = gradients(x, y, w, b, l2)
        w -= lr * grads[0]
        b -= lr * grads[1]
    return w, b
