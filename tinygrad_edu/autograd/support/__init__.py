"""What surrounds the chain rule and changes no derivative. Leave this folder out of a first reading.

`door.py` is the seam around `forward`, and `around_backward.py` the one around `backward`. The other files
hang on those two.
"""
