"""What each kind of update needs computed. The runtime chooses among them at bind, cell by cell."""
