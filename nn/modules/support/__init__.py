"""Module's bookkeeping: its members, hooks, loading and printing. Leave this folder out of a first reading."""
