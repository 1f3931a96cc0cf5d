"""The one saved format, of the class and the component alike. See docs/format.md."""
