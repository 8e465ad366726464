"""The offline report and the figure for a paper.

Python hands over JSON, which the scripts in `assets` draw.
"""
