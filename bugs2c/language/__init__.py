"""The tables of distributions and functions. Every formula in them is written in BUGS."""
