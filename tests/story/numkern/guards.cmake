# The stories write here what a lane leaves out.
