"""`python -m streamnb` is the `streamnb` command."""

from streamnb.cli import main

if __name__ == "__main__":
    main()
