"""Pan-tilt heads: a codec per protocol over one serial link."""
