"""What can be asked of draws: statistics, convergence, model checks, plots and files."""
