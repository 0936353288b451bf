"""What follows a multirun: its jobs compared, and a number of topics recommended."""
