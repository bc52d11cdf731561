"""`python -m leastloss`."""

from leastloss.cli import main

main()
