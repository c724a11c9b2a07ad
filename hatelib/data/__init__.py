"""Finding, reading, cleaning and splitting data, and generating the demo's."""
