"""The record of what the machine did."""
