"""The entry point of `python -m exeunt_fixture`, and the script that `command()` names."""

import os
import sys

if __name__ == "__main__":
    if not __package__:  # Run as a script under -I -S, where nothing has put us on the path.
        sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    from exeunt_fixture.cli import main

    sys.exit(main())
