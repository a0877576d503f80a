"""What a run gives: its draws, their statistics and their files."""
