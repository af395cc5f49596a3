def squared_distances(x, centres):
    return np.maximum((x**2).sum(1, keepdims=True) - 2 * x @ centres.T + (centres**2).sum(1), 0)


def move_centres(x, labels, centres):
    return np.array([x[labels == j].mean(0) if j in labels else old for j, old in enumerate(centres)])


def lloyd(x, centres):
    moved = move_centres(x, squared_distances(x, centres).argmin(1), centres)
    return moved if np.allclose(moved, centres) else lloyd(x, moved)


def spread_out(x, k, rng):
    centres = x[rng.integers(len(x))][None]
    for _ in range(k - 1):
        totals = squared_distances(x, centres).min(1).cumsum()
        centres = np.vstack([centres, x[np.searchsorted(totals, rng.random() * totals[-1])]])
    return centres
