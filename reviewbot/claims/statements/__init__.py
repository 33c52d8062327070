"""What a description says in words: settings, submodule pins, and what only a run can show."""
