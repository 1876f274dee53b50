"""Where to look: repeatable fixations, the stable frame and the interest map."""
