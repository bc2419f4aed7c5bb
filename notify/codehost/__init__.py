"""What Lanewatch writes on GitHub, GitLab or Gitea: a comment and a status for each pull request, and tickets.

Events only mark a pull request or a ticket as due. A worker then compares what the host has with what it should have,
and mends the difference. So any step may be repeated, and none is lost.
"""
