"""An open controller daemon for banknote-counting machines."""
