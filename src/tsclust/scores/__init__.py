"""Scores a clustering, and chooses k by those scores."""
