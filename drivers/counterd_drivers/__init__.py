"""Sources of sensor lines and boards that move notes."""
