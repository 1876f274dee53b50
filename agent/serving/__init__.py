"""A live agent with its sockets and its page."""
