"""`torch.hub`: published weights, and torchvision's networks by name."""

from typing import Any

from tinygrad_edu.utils.model_zoo import download_url_to_file, get_dir, load_state_dict_from_url, set_dir
from tinygrad_edu.vision import models

__all__ = ["download_url_to_file", "get_dir", "load", "load_state_dict_from_url", "set_dir"]

_ABOUT_THE_REPOSITORY = ("source", "trust_repo", "force_reload", "verbose", "skip_validation")


def load(repo_or_dir: str, model: str, *args: Any, **kwargs: Any) -> Any:
    """A network of "pytorch/vision", from `vision.models`. No code is downloaded, so no other repository works."""
    if repo_or_dir.partition(":")[0] != "pytorch/vision":
        raise NotImplementedError(
            f"torch.hub.load runs no downloaded code, so it has 'pytorch/vision' and not {repo_or_dir!r}. "
            "Copy the model's class into your program, and get its weights with load_state_dict_from_url."
        )
    options = {name: value for name, value in kwargs.items() if name not in _ABOUT_THE_REPOSITORY}
    return getattr(models, model)(*args, **options)
