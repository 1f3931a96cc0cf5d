from spacy_vecmap.faces.cli import main

if __name__ == "__main__":
    main()
