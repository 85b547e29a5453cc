"""The encoder's choices: it fits the weights of the predictor and of the size model."""
