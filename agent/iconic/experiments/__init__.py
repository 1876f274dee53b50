"""Reruns the published experiments."""
