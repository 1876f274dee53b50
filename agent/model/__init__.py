"""What an object is: its views, the links between them, and its parts."""
