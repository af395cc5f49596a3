"""The DQN target.

A Q-network takes states of shape (batch, features), and gives the expected future reward of each action,
of shape (batch, actions). Nobody can supply the true values, so it is trained towards a target made from one
real reward and its own estimate of the rest. The estimate comes from an older copy, the target network:

    target = reward + gamma * (the largest Q of the next state, by the target network)

An episode can end in two ways. If it is `terminated`, as when the pole falls, no more reward can come, and
the target is the reward alone. If it is only `truncated`, by a time limit, the next state is worth as much
as it ever was.

The target plays the part of a label, so no gradient may flow into it.

The largest of several noisy estimates tends to be too high. Double DQN lessens that: the online network,
which is the one being trained, chooses the next action, and the target network says what it is worth.
"""

from typing import NamedTuple

import tinygrad_edu as torch
from tinygrad_edu import Tensor, nn


class Batch(NamedTuple):
    """What came of some actions."""

    rewards: Tensor  # (batch,)
    next_states: Tensor  # (batch, features)
    terminated: Tensor  # (batch,) of bools
    truncated: Tensor  # (batch,) of bools


def dqn_target(batch: Batch, target_net: nn.Module, gamma: float) -> Tensor:
    """The target for each transition, of shape (batch,)."""
    # BEGIN SOLUTION
    with torch.no_grad():
        future: Tensor = target_net(batch.next_states).max(dim=1).values
        return batch.rewards + gamma * future * ~batch.terminated
    # END SOLUTION


def double_dqn_target(batch: Batch, online_net: nn.Module, target_net: nn.Module, gamma: float) -> Tensor:
    """Double DQN's target for each transition, of shape (batch,)."""
    # BEGIN SOLUTION
    with torch.no_grad():
        chosen = online_net(batch.next_states).argmax(dim=1, keepdim=True)
        future: Tensor = target_net(batch.next_states).gather(1, chosen).squeeze(1)
        return batch.rewards + gamma * future * ~batch.terminated
    # END SOLUTION


if __name__ == "__main__":
    states = torch.tensor([[2.0, 10.0]] * 3)  # nn.Identity() takes these for Q values
    ends = torch.tensor([False, True, False]), torch.tensor([False, False, True])
    print(dqn_target(Batch(torch.ones(3), states, *ends), nn.Identity(), gamma=0.5))  # 6, 1, 6


# CHECKS
# ruff: noqa: E402
# mypy: ignore-errors

from tinygrad_edu.exercises import expect_close

OFF_LIMITS = ["tinygrad_edu.rl", "tinygrad_edu.zoo"]


def expect_target(student, endings, double=False, gamma=0.9):
    """Each letter of `endings` is a transition: it goes (o)n, (f)alls, runs out of (t)ime, or (b)oth."""
    online_net, target_net = nn.Linear(2, 3), nn.Linear(2, 3)
    rewards, states = torch.randn(len(endings)), 3 * torch.randn(len(endings), 2)
    values, preferences = target_net(states).tolist(), (online_net if double else target_net)(states).tolist()
    wanted = [
        reward + (0 if ending in "fb" else gamma * row[preference.index(max(preference))])
        for reward, ending, row, preference in zip(
            rewards.tolist(), endings, values, preferences, strict=True
        )
    ]
    flags = [torch.tensor([ending in letters for ending in endings]) for letters in ("fb", "tb")]
    batch = student.Batch(rewards.clone(), states, *flags)
    if double:
        got = student.double_dqn_target(batch, online_net, target_net, gamma)
    else:
        got = student.dqn_target(batch, target_net, gamma)
    assert torch.is_tensor(got), f"the target should be a Tensor, not {type(got).__name__}"
    expect_close("the target", got, wanted, tolerance=1e-4)
    expect_close("the batch must be left as it was, but its reward", batch.rewards, rewards)
    return got


def check_episodes_that_go_on(student):
    """Take the largest value in each row: .max(dim=1).values. Beware that (N,) + (N, 1) has shape (N, N)."""
    expect_target(student, "oooooooo")
    expect_target(student, "ooo", gamma=0.5)


def check_terminated_episodes(student):
    """Where `terminated` is True, drop the future but keep the reward. ~mask turns a mask of bools round."""
    expect_target(student, "ofofff")


def check_time_limits(student):
    """A time limit is no part of the world, so the future still counts. Only `terminated` matters."""
    expect_target(student, "tofbtt")


def check_no_gradient(student):
    """Compute the target inside `with torch.no_grad():`, or detach it."""
    assert not expect_target(student, "oof").requires_grad, "the target requires grad"


def check_double_dqn(student):
    """Take the online network's argmax, and gather the target network's values there. The rest is as before."""
    for endings in ("ooooooooooootfb", "o"):
        assert not expect_target(student, endings, double=True).requires_grad, "the target requires grad"


# MISTAKES
# .max(dim=1).values => .max()
# That is the largest Q in the whole batch. Each transition has its own next state, so take the maximum along dim 1.

# .max(dim=1).values => .max(dim=1, keepdim=True).values
# Rewards of shape (N,) and a future of shape (N, 1) broadcast to (N, N). Drop the last axis first.

# .max(dim=1).values => .argmax(dim=1)
# That is the number of the best action, and not its value.

# .max(dim=1).values => .mean(dim=1)
# That averages over the actions. The target supposes that the agent will take the best one.

# gamma * future => future
# The future is not discounted. Multiply it by gamma.

# batch.rewards + gamma * future => gamma * batch.rewards + gamma * future
# The reward is discounted too, but it has already come. Gamma applies only to the future.

# * ~batch.terminated => * batch.terminated
# The mask is the wrong way round: the future counts only where the episode has not terminated.

# * ~batch.terminated => * 1
# A terminated episode is credited with a future. With nothing to anchor them, the values never learn that
# falling is bad.

# batch.rewards + gamma * future * => (batch.rewards + gamma * future) *
# The last reward of an episode is lost. Mask only the future.

# ~batch.terminated => ~(batch.terminated | batch.truncated)
# Running out of time is treated as falling. The agent cannot see the clock, so it would learn that the world
# ends at random.

# with torch.no_grad(): => if True:
# The gradient would flow into the target, and move the label towards the prediction. Use torch.no_grad().

# chosen = online_net => chosen = target_net
# The target network both chooses and values the action, which is plain DQN. Let the online network choose.

# target_net(batch.next_states).gather => online_net(batch.next_states).gather
# The online network values its own choice, so the target network is never used. Gather from the target network.

# target_net(batch.next_states).gather => online_net(batch.next_states).gather
# chosen = online_net => chosen = target_net
# The two networks have swapped roles. The online one chooses, and the target one values.

# .gather(1, chosen).squeeze(1) => .gather(1, chosen)
# gather keeps the axis, and (N,) + (N, 1) broadcasts to (N, N). Squeeze axis 1.
