"""What `kernwright.emulate` installs in Triton and PyTorch. It is imported when a block starts."""
