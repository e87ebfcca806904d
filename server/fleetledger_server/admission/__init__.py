"""Who gets the server's threads, memory and connections, and who is turned away."""
