"""Spectral clustering on landmarks: k-means on the eigenvectors of any metric's neighbour graph."""
