"""What users call: `compile`, `Model` and `Fit`. They are thin fronts, and nothing below imports them."""
