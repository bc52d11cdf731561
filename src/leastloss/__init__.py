"""Classical machine learning: pick a loss and minimise it."""
