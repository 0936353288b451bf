"""The experiments of Balasubramanyan and Cohen (2013), rerun by one command."""
