"""A network's functions of awake cells as vector code for a CPU, forward and backward. It needs no C++ compiler.

The function is run once on stand-ins for tensors (`symbols`), which record what a cell computes (`graph`). That is cut
into passes over a map's cells (`schedule`) and compiled (`kernels`, `moves`, `products`). `module` is the way in.
"""
