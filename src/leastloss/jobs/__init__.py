"""A command a module: table, features, estimator, validation, `Result`."""
