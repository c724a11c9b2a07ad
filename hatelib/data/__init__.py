"""The corpora and annotations: finding, cleaning and splitting them, and generating the demo's."""
