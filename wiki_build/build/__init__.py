"""One build, stage by stage. `pipeline` gives the order."""
