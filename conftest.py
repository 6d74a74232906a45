# spike_tests/ and tests/ both need the plugin, also where plugins are not loaded automatically.
pytest_plugins = ["pytest_spike.plugin"]
