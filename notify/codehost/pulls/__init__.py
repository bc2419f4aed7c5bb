"""A comment and a status for each pull request: which verdict they show, and keeping them true."""
