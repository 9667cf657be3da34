"""`python -m spinbp`."""

from spinbp.cli import main

if __name__ == "__main__":
    main()
