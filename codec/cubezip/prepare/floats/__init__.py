"""The two forms that only floats take: lattices and grids. A cube of integers never imports them."""
