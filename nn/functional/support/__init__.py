"""The checks and shapes behind the layer functions, kept away from their formulas."""
