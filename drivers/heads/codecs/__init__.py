"""The heads' protocols. They deal in bytes and angles, and know no port."""
