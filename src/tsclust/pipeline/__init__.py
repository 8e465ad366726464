"""The steps of a fit and of a prediction, which the commands and the estimator share."""
