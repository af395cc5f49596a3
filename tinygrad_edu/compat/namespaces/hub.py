"""`torch.hub` and `torch.utils.model_zoo`, for programs that import them but train their own weights."""

from typing import Any, NoReturn


def load(*args: Any, **kwargs: Any) -> NoReturn:
    """Fails, since published models are files that only PyTorch can read."""
    raise NotImplementedError(
        "tinygrad_edu cannot fetch pretrained models. Load one in PyTorch, and move it with safetensors."
    )


load_state_dict_from_url = load_url = load
