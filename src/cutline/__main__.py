"""`python -m cutline`."""

from cutline.cli import main

main()
