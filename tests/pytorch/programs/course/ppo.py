"""PPO with a Gaussian policy: push a point to the origin, in four environments at once."""

import numpy as np
import torch
import torch.nn as nn
from torch.distributions.normal import Normal

torch.manual_seed(9)
rng = np.random.default_rng(9)
STEPS, ENVS = 12, 4


def layer(inputs, outputs, gain=2**0.5):
    linear = nn.Linear(inputs, outputs)
    torch.nn.init.orthogonal_(linear.weight, gain)
    torch.nn.init.constant_(linear.bias, 0.0)
    return linear


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.critic = nn.Sequential(layer(2, 16), nn.Tanh(), layer(16, 1, 1.0))
        self.actor = nn.Sequential(layer(2, 16), nn.Tanh(), layer(16, 2, 0.01))
        self.log_std = nn.Parameter(torch.zeros(1, 2))

    def forward(self, state, action=None):
        mean = self.actor(state)
        policy = Normal(mean, self.log_std.expand_as(mean).exp())
        action = policy.sample() if action is None else action
        return action, policy.log_prob(action).sum(1), policy.entropy().sum(1), self.critic(state).flatten()


agent = Agent()
optimizer = torch.optim.Adam(agent.parameters(), lr=3e-3, eps=1e-5)
states, actions = torch.zeros((STEPS, ENVS, 2)), torch.zeros((STEPS, ENVS, 2))
log_probs, rewards, values, advantages = (torch.zeros((STEPS + 1, ENVS)) for _ in range(4))
for update in range(4):
    optimizer.param_groups[0]["lr"] = 3e-3 * (1 - update / 4)
    position = rng.normal(size=(ENVS, 2))
    with torch.no_grad():
        for t in range(STEPS):
            states[t] = torch.Tensor(position)
            actions[t], log_probs[t], _, values[t] = agent(states[t])
            position = position + 0.2 * actions[t].cpu().numpy()
            rewards[t] = torch.tensor(-np.linalg.norm(position, axis=1)).view(-1)
        for t in reversed(range(STEPS)):
            advantages[t] = rewards[t] + 0.9 * values[t + 1] - values[t] + 0.9 * 0.95 * advantages[t + 1]

    returns = (advantages + values).reshape(-1)
    for batch in np.split(rng.permutation(STEPS * ENVS), 3):
        _, log_prob, entropy, value = agent(states.reshape(-1, 2)[batch], actions.reshape(-1, 2)[batch])
        ratio = (log_prob - log_probs.reshape(-1)[batch]).exp()
        advantage = advantages.reshape(-1)[batch]
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        policy_loss = torch.max(-advantage * ratio, -advantage * torch.clamp(ratio, 0.8, 1.2)).mean()
        value_loss = 0.5 * ((value - returns[batch]) ** 2).mean()
        optimizer.zero_grad()
        (policy_loss + 0.5 * value_loss - 0.01 * entropy.mean()).backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()
    print(f"update {update} reward {rewards.mean():.4f} policy {policy_loss:.4f} value {value_loss:.4f}")
print(agent.log_std)
