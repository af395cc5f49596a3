"""The zoo's models by name, and the file that a name or a stored run leads to."""

from __future__ import annotations

import importlib
import os
from typing import Any

from tinygrad_edu.errors import InputError
from tinygrad_edu.training.record import read_record, run_folder

MODELS = {
    "linear": "linear regression, by descent and in closed form",
    "logistic": "logistic regression",
    "kmeans": "k-means clustering",
    "cnn": "a convolutional network that classifies images",
    "rnn": "a recurrent network that reads an image row by row",
    "char-rnn": "a language model that predicts the next character",
    "gpt": "a transformer that predicts the next character",
    "autoencoder": "an autoencoder, plain or variational",
    "gan": "a generative adversarial network",
    "diffusion": "a denoising diffusion model of images",
    "dqn": "a deep Q-network, on CartPole",
    "ddpg": "deep deterministic policy gradient, on Pendulum",
}


def model_file(name: str) -> Any:
    """The zoo's module for a model's name."""
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return importlib.import_module(f"tinygrad_edu.zoo.{name.replace('-', '_')}")


def file_of_run(run: str | os.PathLike[str]) -> Any:
    """The zoo's module that trained a run."""
    if (name := read_record(run)["model"]) not in MODELS:
        raise InputError(
            f"{run} is a run of {name!r}, which is not in the zoo. Build that model, and load its weights.pt."
        )
    return model_file(name)


def load(run: str | os.PathLike[str]) -> Any:
    """The trained model in a folder that `train` wrote, with its preprocessing, ready for raw input."""
    folder = run_folder(run)
    try:
        return file_of_run(folder).load(folder)
    except (LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"The run.json and weights.pt in {folder} are damaged, or are of different runs ({error!r})."
        ) from error
