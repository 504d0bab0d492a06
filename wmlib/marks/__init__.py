"""Watermarks: `stamps` draws them, `layers` places and blends them, `kinds` invents them for training."""
