"""Many recordings: finding, naming and running them."""
