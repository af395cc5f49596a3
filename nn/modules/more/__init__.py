"""The rarer layers."""
