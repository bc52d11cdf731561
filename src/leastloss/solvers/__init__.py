"""An algorithm a file: `Rows` in, a frozen record out."""
