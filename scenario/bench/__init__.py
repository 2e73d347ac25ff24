"""What runs on a bench: requests, ports and processes, and the drivers that reach them."""
