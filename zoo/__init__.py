"""Models and agents, one to a file, each with its training recipe. A file is imported on first use."""

import importlib
from typing import Any

from tinygrad_edu.training.catalog import load

_EXPORTS = {
    "linear": ("LinearRegression",),
    "logistic": ("LogisticRegression",),
    "kmeans": ("KMeans",),
    "cnn": ("CNN",),
    "rnn": ("RNN",),
    "char_rnn": ("CharRNN",),
    "gpt": ("GPT",),
    "autoencoder": ("Autoencoder", "VariationalAutoencoder"),
    "gan": ("GAN",),
    "diffusion": ("Diffusion",),
    "dqn": ("DQN",),
    "ddpg": ("DDPG",),
}
__all__ = ["load"]
__all__ += [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for file, names in _EXPORTS.items():
        if name == file or name in names:
            module = importlib.import_module(f"{__name__}.{file}")
            return module if name == file else getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_EXPORTS]
