"""A bound model's densities at any values of its unknowns, with latent cells integrated out."""
