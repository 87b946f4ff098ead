"""The fork server, and the kernel mechanisms that confine a run. Linux only."""
