"""`python -m minigrad` is the `minigrad` command."""

from minigrad.cli import main

if __name__ == "__main__":
    main()
