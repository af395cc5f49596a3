import numpy as np
import pytest

from tinygrad_edu import float32, int64, rl


@pytest.mark.parametrize(("added", "kept"), [(3, {0, 1, 2}), (12, {7, 8, 9, 10, 11})])
def test_it_samples_whole_rows_of_the_latest_steps(added, kept):
    replay, observation = rl.ReplayBuffer(5, seed=0), np.zeros(2)
    for step in range(added):
        observation[:] = step
        replay.add(observation, step, step, observation + 1, step % 2 == 1)
    batch = replay.sample(200)
    assert len(replay) == len(kept)
    assert set(batch.actions.tolist()) == kept
    assert batch.rewards.tolist() == batch.observations[:, 0].tolist() == batch.actions.tolist()
    assert (batch.next_observations == batch.observations + 1).all()
    assert (batch.terminated == batch.actions % 2).all()
    assert [column.dtype for column in batch] == [float32, int64, float32, float32, float32]


def test_a_whole_number_first_does_not_round_later_actions():
    replay = rl.ReplayBuffer(2, seed=0)
    replay.add([0], [0], 0, [0], False)
    replay.add([0], [0.5], 0, [0], False)
    assert set(replay.sample(50).actions.flatten().tolist()) == {0, 0.5}


def test_an_empty_buffer_says_so():
    with pytest.raises(ValueError, match="empty"):
        rl.ReplayBuffer(5).sample(1)
    with pytest.raises(ValueError, match="capacity"):
        rl.ReplayBuffer(0)
