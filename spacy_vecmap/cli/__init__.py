"""The `spacy-vecmap` command, its files and its shards."""
