from collections import deque


class ReplayBuffer:
    def __init__(self, capacity):
        self.steps, self.rng = deque(maxlen=capacity), np.random.default_rng(1)

    def __len__(self):
        return len(self.steps)

    def add(self, *step):
        self.steps.append([torch.tensor(np.array(part)) for part in step])

    def sample(self, size):
        drawn = [self.steps[at] for at in self.rng.integers(len(self), size=size)]
        s, a, r, after, over = map(torch.stack, zip(*drawn, strict=True))
        return rl.Batch(s.float(), a.long(), r.float(), after.float(), over.float())


def play(self, policy, steps):
    totals = []
    for _ in range(steps):
        seen = np.array(self.observation)
        action = policy(seen)
        after, reward, terminated, truncated, _ = self.env.step(action)
        self.buffer.add(
            observation=seen,
            action=action,
            reward=reward,
            next_observation=after,
            terminated=float(terminated),
        )
        self.observation, self.earned = after, self.earned + reward
        if terminated or truncated:
            totals += [self.earned]
            self.observation, self.earned = self.env.reset()[0], 0
    return totals


Player.play = play
