"""Reading a shell script: how its placeholders are quoted, and where its pipelines are."""
