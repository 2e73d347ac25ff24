"""Reading an open port as one stream, and cutting that into replies."""
