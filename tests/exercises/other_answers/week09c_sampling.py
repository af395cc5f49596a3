def add_noise(clean, noise, t, alpha_bar):
    a = alpha_bar[t]
    while a.dim() < clean.dim():
        a = a.unsqueeze(-1)
    return a**0.5 * clean + (1 - a) ** 0.5 * noise


@torch.no_grad()
def sample(model, shape, alpha_bar, stride, eta):
    x, t = torch.randn(*shape), len(alpha_bar) - 1
    while t > 0:
        s = max(t - stride, 0)
        x, t = step_back(x, model(x, torch.tensor([t] * shape[0])), t, s, alpha_bar, eta), s
    return x


def guided(model, labels, no_label, strength):
    def in_one_batch(x, t):
        both = model(torch.cat([x, x]), t.repeat(2), torch.cat([labels, labels * 0 + no_label]))
        return strength * both[: len(x)] + (1 - strength) * both[len(x) :]

    return in_one_batch
