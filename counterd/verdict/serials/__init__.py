"""Reading serial numbers, and checking them against a watch list."""
