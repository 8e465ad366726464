"""Distances that warp time within a band, computed for many pairs at once, one pair a vector lane."""
