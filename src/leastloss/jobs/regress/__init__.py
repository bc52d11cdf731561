"""Predict a number: the job, its candidates, its saved model and what it reports."""
