def epsilon_at(step, explore_steps, final):
    return np.interp(step, [0, explore_steps], [1, final])


class DQN(DQN):
    def __init__(self, q, lr, gamma):
        super().__init__(q, lr, gamma)
        self.target_q.requires_grad_(False).eval()

    def sync(self):
        self.target_q = copy.deepcopy(self.q)

    def act(self, observations):
        return self.q(torch.from_numpy(observations)).detach().numpy().argmax(-1)

    def loss(self, batch):
        observations, actions, rewards, after, terminated = batch
        future = self.target_q(after).gather(1, self.q(after).argmax(1, keepdim=True)).detach()
        targets = rewards[:, None] + self.gamma * future.masked_fill(terminated[:, None].bool(), 0)
        return nn.functional.mse_loss(self.q(observations).gather(1, actions[:, None]), targets)

    def learn(self, batch):
        self.loss(batch).backward()
        self.optimizer.step()
        self.q.zero_grad()
