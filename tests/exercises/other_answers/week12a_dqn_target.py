def dqn_target(batch, target_net, gamma):
    best = target_net(batch.next_states).amax(-1).detach()
    return torch.where(batch.terminated, batch.rewards, batch.rewards + gamma * best)


@torch.no_grad()
def double_dqn_target(batch, online_net, target_net, gamma):
    future = target_net(batch.next_states)[range(len(batch.rewards)), online_net(batch.next_states).argmax(1)]
    future[batch.terminated] = 0
    return batch.rewards + gamma * future
