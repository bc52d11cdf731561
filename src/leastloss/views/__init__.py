"""A `Summary` rendered for the terminal, as JSON and as a page. Views know no model."""
