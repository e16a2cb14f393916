"""Training the serial number reader, and learning where the serials of a design lie."""
