"""Play agents on numbered fires, and say how well they did."""
