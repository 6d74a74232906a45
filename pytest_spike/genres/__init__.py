"""The built-in templates that use nothing but the public API."""
