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
        return self._version

    @cached_property
    def _version(self) -> str:
        return super().get_version()

    def open(self, file: str) -> io.TextIOWrapper:
        """Lines are split by Python's own reader, in place of NLTK's."""
        with self.root.join(file).open() as stream:
            return io.TextIOWrapper(io.BytesIO(stream.read()), encoding="utf-8", newline="\n")

    def first_sense(self, word: str) -> Synset | None:
        """The first of `synsets(word)`, without reading the others."""
        for part in POS_LIST:
            for form in self._morphy(word.lower(), part):
                return self.synset(f"{form}.{part}.01")
        return None

    def lemmatise(self, word: str, part_of_speech: str) -> str:
        """What `nltk.WordNetLemmatizer` gives, which would load WordNet a second time."""
        return min(self._morphy(word, part_of_speech), key=len, default=word)


class Language:
    def __init__(self) -> None:
        self.tagger, self.stemmer, self.tokenizer = (
            nltk.PerceptronTagger(),
            nltk.PorterStemmer(),
            nltk.NLTKWordTokenizer(),
        )
        self.wordnet = EnglishWordNet()
