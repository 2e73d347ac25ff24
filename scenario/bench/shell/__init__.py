"""Reading a shell script, for its placeholders and its commands, and running it."""
