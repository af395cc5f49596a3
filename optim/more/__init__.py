"""The rarer optimizers."""
