"""Lines as they arrive: `Writer` takes them, and `read_lines` gives them."""
