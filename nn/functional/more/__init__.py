"""The rarer functions of `torch.nn.functional`, nearly all composed from other ops."""
