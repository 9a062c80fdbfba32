"""The stages on tensors that never change, with gradients."""
