def discriminator_loss(real_logits, fake_logits):
    return F.softplus(-real_logits).mean() + F.softplus(fake_logits).mean()


def generator_loss(fake_logits):
    return -F.logsigmoid(fake_logits).mean()


def generator_step(generator, discriminator, optimizer, z):
    discriminator.requires_grad_(False)
    loss = generator_loss(discriminator(generator(z)))
    generator.zero_grad()
    loss.backward()
    optimizer.step()
    discriminator.requires_grad_(True)


def update_average(average, model, keep):
    new = model.state_dict()
    average.load_state_dict(
        {name: old.lerp(new[name], 1 - keep) for name, old in average.state_dict().items()}
    )
