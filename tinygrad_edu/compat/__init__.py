"""What exists only so that PyTorch programs run unchanged. A learner need not read any of it.

`launcher` runs such a program, and `aliases` makes its `import torch` give this package.
"""
