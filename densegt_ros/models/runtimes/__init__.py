"""Running ONNX graphs, in the way that is fastest on this machine."""
