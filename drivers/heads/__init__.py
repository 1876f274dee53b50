"""Pan-tilt heads: a codec for each protocol, and the serial link that they talk over."""
