"""The process that does the work of the R packages, and their installer."""
