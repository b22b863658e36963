"""A batch engine as a Gymnasium environment. Adapters translate, and hold no rules."""
