"""What happens when the change meets the base's tip."""
