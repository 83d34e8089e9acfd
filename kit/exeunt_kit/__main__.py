"""`python -m exeunt_kit` is the `exeunt` command."""

import sys

from .cli import main

sys.exit(main())
