"""A stand-in for rosbridge 2.7.1 and 2.1.0, faults included."""
