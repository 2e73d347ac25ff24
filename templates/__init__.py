"""Every text that scenario generates. Installed as `scenario.templates`."""
