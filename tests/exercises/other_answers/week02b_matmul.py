def matmul_backward(grad, a, b):
    if a.ndim == 2:
        return grad @ b.T, a.T @ grad
    pairs = [matmul_backward(grad[n], a[n], b if b.ndim == 2 else b[n]) for n in range(len(a))]
    grad_a, grad_b = map(np.array, zip(*pairs, strict=True))
    return grad_a, grad_b.sum(0) if b.ndim == 2 else grad_b
