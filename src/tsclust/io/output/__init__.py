"""The output folder and its files: results, models, checkpoints and CSV."""
