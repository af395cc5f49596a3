"""The long tail of PyTorch's tensor functions. Courses meet them now and then, and a first reading need not."""
