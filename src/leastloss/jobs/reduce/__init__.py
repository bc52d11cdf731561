"""The `reduce` job: a few principal components in place of many columns."""
