def normalise(x, eps):
    mean = x.mean(x.ndim - 1, True)
    return (x - mean) * ((x * x).mean(-1, True) - mean**2 + eps) ** -0.5


LayerNorm.forward = lambda self, x: self.bias + self.weight * normalise(x, self.eps)
