"""The Python interface: a scikit-learn estimator and distance matrices, on the engine of the commands."""
