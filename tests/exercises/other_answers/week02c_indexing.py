def lookup_backward(grad, table, indices):
    out = np.zeros(table.shape)
    for row, share in zip(indices.ravel(), grad.reshape(-1, table.shape[1]), strict=True):
        out[row] += share
    return out
