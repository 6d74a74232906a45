"""The scripted models, and the loopback endpoint that serves them."""
