"""Lays a view's template on a picture, and measures how well it fits."""
