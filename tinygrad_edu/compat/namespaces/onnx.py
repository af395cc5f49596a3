"""`torch.onnx`, for programs that import it but export only on request."""

from typing import Any, NoReturn


def export(*args: Any, **kwargs: Any) -> NoReturn:
    """Fails, since there is no exporter."""
    raise NotImplementedError(
        "torch.onnx.export is not supported. Save the state dict, and export from PyTorch."
    )
