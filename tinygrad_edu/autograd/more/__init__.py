"""What PyTorch has beyond the backward pass: forward mode, the profiler, and hooks on saved tensors."""
