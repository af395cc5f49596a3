"""The exercises, one source file each: the task, its solution, and then its checks."""
