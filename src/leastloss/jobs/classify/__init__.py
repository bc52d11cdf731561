"""Predict a class, with calibrated probabilities."""
