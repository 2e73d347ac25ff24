"""What every part needs: positions, findings, files, templates and plugin tables."""
