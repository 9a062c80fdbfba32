"""What stored results and checkpoints say of their origin."""

from importlib.metadata import version

PACKAGE_VERSION = version("firegym")
FIRE_SET_VERSION = 2  # raise it if a fire's number ever comes to mean another fire under the same env id
