"""`python -m hatelib`."""

from hatelib.cli import main

raise SystemExit(main())
