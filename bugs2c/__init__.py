"""Compile BUGS models to C, and sample from them."""
