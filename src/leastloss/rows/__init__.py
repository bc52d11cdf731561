"""Where rows live, and how a function of a block is summed over them."""
