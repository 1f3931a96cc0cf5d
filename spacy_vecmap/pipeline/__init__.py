"""The spaCy component and the attributes it adds."""
