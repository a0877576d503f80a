"""Prediction for new data from the draws of a fit, with no refit."""
