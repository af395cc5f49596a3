"""`use_as_torch` puts this folder on `sys.path`, where the worker processes of a program find it."""
