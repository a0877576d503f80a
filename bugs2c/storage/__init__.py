"""Where draws are kept as they are made: in memory, or in a folder from which the run can be resumed."""
