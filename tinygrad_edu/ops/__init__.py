"""The operations, one family to a file. Each `Op` class has its formula, its `forward` and its `backward`."""
