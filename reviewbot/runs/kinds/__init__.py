"""The kinds of job. `same_output.py` is the kind `same-output`, and defines the class `Job`."""
