def frechet_distance(a, b):
    one, other = ((table - table.mean(0)) / np.sqrt(len(table) - 1) for table in (a, b))
    shared = np.linalg.svd(one @ other.T, compute_uv=False).sum()
    return np.linalg.norm(a.mean(0) - b.mean(0)) ** 2 + np.sum(one**2) + np.sum(other**2) - 2 * shared


def distances(a, b):
    return np.sqrt(np.maximum((a**2).sum(1)[:, None] - 2 * a @ b.T + (b**2).sum(1), 0))


def radii(points, k):
    apart = distances(points, points)
    np.fill_diagonal(apart, np.inf)
    return np.partition(apart, k - 1)[:, k - 1]


def effective_classes(probabilities):
    def entropy(p):
        return -np.sum(p * np.log(p + 1e-8), axis=-1)

    return np.exp(entropy(probabilities.mean(0)) - entropy(probabilities).mean())
