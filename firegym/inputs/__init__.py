"""What users describe a fire's surroundings with: landscapes and weather."""
