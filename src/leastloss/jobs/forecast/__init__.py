"""Forecasting returns from signals, with a backtest that never sees the future."""
