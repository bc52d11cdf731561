"""k-means: centres that minimise Σ w·|x − its nearest centre|². `search` joins the parts."""
