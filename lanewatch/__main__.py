import sys

from lanewatch.cli import main

sys.exit(main())
