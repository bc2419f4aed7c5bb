"""One ticket for each problem: asking for it, what it says, and keeping it up to date."""
