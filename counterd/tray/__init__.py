"""Finds, adds up and speaks loose bills and coins in a photo."""
