class Actor(Actor):
    def forward(self, observations):
        return (self.high + self.low) / 2 + torch.tanh(self.layers(observations)) * (self.high - self.low) / 2


def add_noise(action, noise, low, high):
    return np.minimum(np.maximum(np.random.normal(action, noise * (high - low) / 2), low), high)


def soft_update(target, online, tau):
    new = online.state_dict()
    target.load_state_dict(
        {name: (1 - tau) * old + tau * new[name] for name, old in target.state_dict().items()}
    )


class DDPG(DDPG):
    def learn(self, batch):
        for optimizer, loss in (
            (self.critic_optimizer, self.critic_loss),
            (self.actor_optimizer, self.actor_loss),
        ):
            self.critic.requires_grad_(optimizer is self.critic_optimizer)
            value = loss(batch)
            optimizer.zero_grad()
            value.backward()
            optimizer.step()
        self.critic.requires_grad_(True)
        soft_update(self.target_actor, self.actor, self.tau)
        soft_update(self.target_critic, self.critic, self.tau)
