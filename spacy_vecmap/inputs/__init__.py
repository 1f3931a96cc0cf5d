"""Any source of vectors as one `Space`, any dictionary as pairs, any text file as texts."""
