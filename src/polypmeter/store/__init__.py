"""What an output folder keeps, from which all its reports are made: results, the manifest, and reviews."""
