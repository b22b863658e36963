"""Play agents on the same deals and compare them."""
