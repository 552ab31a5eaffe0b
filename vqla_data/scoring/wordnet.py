"""NLTK's WordNet and tagger. Importing this takes seconds, so `wups` does it on first use."""

import io
from functools import cached_property

import nltk
from nltk.corpus.reader.wordnet import POS_LIST, Synset, WordNetCorpusReader


class EnglishWordNet(WordNetCorpusReader):
    """NLTK's reader without the work that takes most of its time and changes no result."""

    def __init__(self) -> None:
        try:
            root = nltk.data.find("corpora/wordnet.zip/wordnet/")
        except LookupError:
            root = nltk.data.find("corpora/wordnet/")
        super().__init__(root, omw_reader=False)

    def map_wn(self, version: str = "wordnet") -> None:
        """Only other languages need this map."""

    def get_version(self) -> str:
        """NLTK would read it from the file again for every pair of words."""
        return self._read_version

    @cached_property
    def _read_version(self) -> str:
        return super().get_version()

    def open(self, file: str) -> io.TextIOWrapper:
        """Lines are split by Python's own reader, in place of NLTK's."""
        with self.root.join(file).open() as stream:
            return io.TextIOWrapper(io.BytesIO(stream.read()), encoding="utf-8", newline="\n")

    def first_sense(self, word: str) -> Synset | None:
        """The first of `synsets(word)`, without reading the others."""
        for part in POS_LIST:
            if form := self.morphy(word.lower(), part):
                return self.synset(f"{form}.{part}.01")
        return None

    def lemmatise(self, word: str, part_of_speech: str) -> str:
        """The shortest base form, as `nltk.WordNetLemmatizer` gives it, which would load WordNet a second time."""
        rules = self.MORPHOLOGICAL_SUBSTITUTIONS[part_of_speech]
        regular = [word.removesuffix(old) + new for old, new in rules if word.endswith(old)]
        forms = [word, *self._irregular[part_of_speech].get(word, regular)]
        return min((form for form in forms if self.morphy(form, part_of_speech) == form), key=len, default=word)

    @cached_property
    def _irregular(self) -> dict[str, dict[str, list[str]]]:
        """WordNet's exception lists: for each part of speech, the base forms of words such as "geese"."""
        files = {"n": "noun.exc", "v": "verb.exc", "a": "adj.exc", "r": "adv.exc"}
        return {part: {word: bases for word, *bases in map(str.split, self.open(file))} for part, file in files.items()}


class Language:
    def __init__(self) -> None:
        self.tagger, self.stemmer, self.tokenizer = (
            nltk.PerceptronTagger(),
            nltk.PorterStemmer(),
            nltk.NLTKWordTokenizer(),
        )
        self.wordnet = EnglishWordNet()
