"""k-medoids under any distance: each centroid is a real sample."""
