"""The networks of the tray, and their training."""
