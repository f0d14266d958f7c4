"""From the user's table to what the engine counts: the target, the weights and the features."""
