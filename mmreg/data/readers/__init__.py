"""Files in, a Corpus or a Graph out."""

from mmreg.data.readers.corpus_file import CorpusFile
from mmreg.data.readers.graph_file import GraphFile

__all__ = ["CorpusFile", "GraphFile"]
