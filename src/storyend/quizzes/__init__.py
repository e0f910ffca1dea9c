"""Makes "pick the right ending" items from finished stories, and saves them."""
