"""`python -m mongoemu`"""

import sys

from mongoemu.cli import main

sys.exit(main())
