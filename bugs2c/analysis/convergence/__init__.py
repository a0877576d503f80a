"""Have the chains mixed? The measures, the verdict that rests on them, and the other diagnostics."""
