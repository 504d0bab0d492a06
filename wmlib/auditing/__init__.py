"""How easily a mark comes off: `trials` marks photos, `attacks` unmarks them, `study` scores, `page` reports."""
