"""From a syntax tree to statements in the algebra: names, ranks, inlining and factors."""
