"""Packs, the joint network, the checks around it, and their explanations."""
