"""PyTorch's submodules about hardware and tooling.

This folder is on the package's `__path__`, so `cuda.py` here is imported as `tinygrad_edu.cuda`.
"""
