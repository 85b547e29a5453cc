"""The weights of the linear models, as a stream carries them."""
