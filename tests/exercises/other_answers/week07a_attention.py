def attention_weights(q, k, is_causal=False):
    scores = (q * (1 / np.sqrt(k.shape[-1]))) @ k.transpose(-1, -2)
    hidden = np.triu(np.ones((q.shape[-2], k.shape[-2])), k=1)
    return F.softmax(scores - 1e9 * is_causal * Tensor(hidden), dim=-1)


def split_heads(x, heads):
    size = x.shape[-1] // heads
    return torch.stack([x[..., at : at + size] for at in range(0, x.shape[-1], size)], 1)
