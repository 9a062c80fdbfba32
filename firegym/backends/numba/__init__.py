"""The stages as vector code for a CPU. All that touches a compiler is in this folder."""
