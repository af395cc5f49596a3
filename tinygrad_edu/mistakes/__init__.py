"""Checks for the mistakes that PyTorch trains through in silence. They warn, and never change a number."""
