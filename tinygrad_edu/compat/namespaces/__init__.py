"""PyTorch's submodules about hardware and tooling.

`module_paths.py` makes each one a submodule of the package too: `jit.py` here is also `tinygrad_edu.jit`.
"""
