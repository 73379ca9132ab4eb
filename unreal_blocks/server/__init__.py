"""A stand-in for AirSim: the built-in kernels behind its API, awkward habits included."""
