"""Deciding with later frames in mind: the slow planner, and what `irao` needs to imitate it."""
