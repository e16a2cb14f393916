"""The transport board's serial protocol."""
