"""`python -m osyflow` is the `osy` command."""

import sys

from osyflow.cli import main

sys.exit(main())
