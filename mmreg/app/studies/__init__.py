"""Work that spans many fits: comparing the jobs of a multirun, and rerunning the paper's experiments."""
