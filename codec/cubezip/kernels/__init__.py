"""What all kernels are built from: vectors, the grid of cells, working arrays, and their compilation."""
