"""Files in, a Corpus or a Graph out."""

from mmreg.data.readers.corpus_file import CorpusFile

__all__ = ["CorpusFile"]
