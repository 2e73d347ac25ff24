"""TE's own files: package.xml, meson.build and logs."""
