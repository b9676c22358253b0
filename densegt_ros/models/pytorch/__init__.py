"""The networks as PyTorch defines and trains them. Only the full install can import these."""
