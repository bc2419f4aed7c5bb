"""The processes that make up a Lanewatch on one machine. Nothing here imports Django at load."""
