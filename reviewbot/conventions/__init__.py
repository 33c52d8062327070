"""A team's own rules, written as `[[convention]]` tables in settings and packs."""
