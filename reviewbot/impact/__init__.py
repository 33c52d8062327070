"""What a change does to Python that it may not have touched, for the rules that ask."""
