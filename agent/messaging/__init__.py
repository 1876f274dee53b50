"""Events over ZeroMQ."""
