"""The most deadlines that any schedule could have met in a recording's world.

`recorded.py` and `links.py` describe that world in the arrays of `world.py`. `model.py` turns them
into a linear program, with the rows of `resources.py`. `program.py` holds it, and `prices.py` has
HiGHS solve it. docs/bound.md explains each relaxation.
"""
