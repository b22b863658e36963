"""The table in the browser. The page draws what the server sends and has no rules of its own."""
