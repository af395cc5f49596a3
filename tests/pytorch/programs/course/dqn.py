"""Deep Q-learning on a ring of cells, with replay and a target network."""

import copy
import random
from collections import deque, namedtuple

import torch
from torch import nn

torch.manual_seed(10)
random.seed(10)
CELLS = 7
Transition = namedtuple("Transition", "state action next_state reward")

online = nn.Sequential(nn.Linear(CELLS, 16), nn.ReLU(), nn.Linear(16, 2))
target = copy.deepcopy(online).requires_grad_(False)
optimizer = torch.optim.AdamW(online.parameters(), lr=5e-3, amsgrad=True)
memory = deque(maxlen=50)


def encode(cell):
    return nn.functional.one_hot(torch.tensor([cell]), CELLS).float()


cell = 3
for step in range(80):
    state = encode(cell)
    with torch.no_grad():
        greedy = online(state).max(1).indices.view(1, 1)
    action = torch.tensor([[random.randrange(2)]]) if random.random() < 0.5 else greedy
    cell = (cell + 2 * action.item() - 1) % CELLS
    memory.append(Transition(state, action, encode(cell) if cell else None, torch.tensor([float(cell == 0)])))
    cell = cell or 3
    if len(memory) < 8:
        continue

    batch = Transition(*zip(*random.sample(memory, 8), strict=True))
    going_on = torch.tensor([s is not None for s in batch.next_state], dtype=torch.bool)
    future = torch.zeros(8)
    future[going_on] = target(torch.cat([s for s in batch.next_state if s is not None])).max(1)[0]
    q = online(torch.cat(batch.state)).gather(1, torch.cat(batch.action))
    loss = nn.SmoothL1Loss()(q, (torch.cat(batch.reward) + 0.9 * future).unsqueeze(1))
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_value_(online.parameters(), 1)
    optimizer.step()
    for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
        slow.data.copy_(0.9 * slow.data + 0.1 * fast.data)
    if step % 20 == 19:
        print(f"step {step} loss {loss.item():.6f}")
print(online(torch.eye(CELLS)))
