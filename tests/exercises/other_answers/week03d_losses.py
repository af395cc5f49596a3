def log_softmax(x, dim):
    z = x - x.amax(dim, True)
    return z - torch.log(torch.sum(torch.exp(z), dim, True))


def softmax(x, dim):
    exps = (x - x.data.max(dim, keepdims=True)).exp()
    return exps / exps.sum(dim=dim, keepdim=True)


def cross_entropy(logits, targets):
    return -log_softmax(logits, 1)[torch.arange(len(targets)), targets].mean()
