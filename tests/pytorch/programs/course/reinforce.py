"""REINFORCE: learn to walk right along a corridor."""

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.distributions.categorical import Categorical

torch.manual_seed(8)
LENGTH = 6


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.scores = nn.Linear(LENGTH, 16), nn.Linear(16, 2)
        self.log_probs = []

    def act(self, place):
        state = torch.from_numpy(np.eye(LENGTH)[place]).float().unsqueeze(0)
        choices = Categorical(F.softmax(self.scores(F.relu(self.hidden(state))), dim=1))
        action = choices.sample()
        self.log_probs.append(choices.log_prob(action))
        return action.item()


policy = Policy()
optimizer = torch.optim.Adam(policy.parameters(), lr=0.01)
for episode in range(12):
    place, rewards = 0, []
    while place < LENGTH - 1 and len(rewards) < 30:
        place = max(0, place + 2 * policy.act(place) - 1)
        rewards.append(1.0 if place == LENGTH - 1 else -0.02)
    returns = torch.tensor([sum(r * 0.95**k for k, r in enumerate(rewards[t:])) for t in range(len(rewards))])
    loss = torch.cat(
        [-log_prob * gain for log_prob, gain in zip(policy.log_probs, returns, strict=True)]
    ).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    del policy.log_probs[:]
    print(f"episode {episode} steps {len(rewards)} loss {loss:.4f}")
