"""Recommend items to users, from ratings or from events."""
