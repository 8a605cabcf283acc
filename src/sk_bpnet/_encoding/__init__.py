"""From the columns of a raw table to the inputs of the network."""
