"""Where the project, the real landscapes and the reference values lie, for the tests that need them."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not ((SHARED / "landscapes").is_dir() and (SHARED / "reference").is_dir()),
    reason="the real landscapes and reference values in ../shared are absent",
)
