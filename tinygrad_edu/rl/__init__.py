"""What surrounds a reinforcement learning agent: environments, replay, evaluation and practice."""

from tinygrad_edu.rl.environments import CartPole, Env, Pendulum, Simulation, Spec, make
from tinygrad_edu.rl.evaluation import evaluate
from tinygrad_edu.rl.networks import perceptron
from tinygrad_edu.rl.practice import Practice
from tinygrad_edu.rl.replay import Batch, ReplayBuffer
from tinygrad_edu.rl.spaces import Box, Discrete, action_bounds, discrete_actions, observation_size
from tinygrad_edu.rl.wrappers import Task

__all__ = [
    "Batch",
    "Box",
    "CartPole",
    "Discrete",
    "Env",
    "Pendulum",
    "Practice",
    "ReplayBuffer",
    "Simulation",
    "Spec",
    "Task",
    "action_bounds",
    "discrete_actions",
    "evaluate",
    "make",
    "observation_size",
    "perceptron",
]
