"""From sensor lines, or a picture file, to a normalised note."""
