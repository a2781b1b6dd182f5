"""Figures for papers, drawn with Matplotlib. `api.plot` is the way in."""
