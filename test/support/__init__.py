"""What the tests that pytest drives have in common. docs/testing.md is the guide."""
