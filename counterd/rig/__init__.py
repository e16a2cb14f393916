"""Tries the whole product from outside, through its ports: the soak, and the start-up that bench times."""
