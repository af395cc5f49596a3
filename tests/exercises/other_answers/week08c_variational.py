def draw_codes(mean, log_variance):
    return torch.randn(*mean.shape) * log_variance.exp().sqrt() + mean


def vae_loss(encoder, decoder, x, sigma):
    both = encoder(x)
    mean, log_variance = both[:, : both.shape[1] // 2], both[:, both.shape[1] // 2 :]
    errors = nn.functional.mse_loss(decoder(draw_codes(mean, log_variance)), x, reduction="sum")
    return (errors / 2 / sigma**2 + divergence(mean, log_variance).sum()) / len(x)


@torch.no_grad()
def morph(encoder, decoder, first, last, frames):
    start, end = (encoder(image[None]).chunk(2, 1)[0] for image in (first, last))
    return torch.cat([decoder(start + (end - start) * k / (frames - 1)) for k in range(frames)])
