"""The primal sketch of a look (thesis, chapter 4)."""
