"""scikit-learn's protocol: validate once, call a solver, name the results."""
