"""History from GitHub Actions and GitLab CI, through their APIs.

`source.py` has the options. `github.py` and `gitlab.py` give each service's runs in the terms of `records.py`, and
`history.py` goes through them: `lanes.py` names each job's lane, and `results.py` picks its reports or its log.
"""
