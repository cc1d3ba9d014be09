"""`python -m mongoemu`"""

import sys

from mongoemu.launch.cli import main

sys.exit(main())
