"""The embedded simulator: AirSim's flight response and a renderer, as Numba kernels."""
