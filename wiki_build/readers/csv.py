"""Reading a table of separated values."""

import csv
import io

from wiki_build.readers import markup
from wiki_build.readers.interface import Converted
from wiki_build.sources.decode import decode, guess_warnings
from wiki_build.text.markup import escape


def convert(data: bytes) -> Converted:
    text, guess = decode(data)
    header, *rows = ([escape(cell) for cell in row] for row in csv.reader(io.StringIO(text)))
    tables = (table for _, table in markup.tables(header, rows))
    return Converted(markup.document(tables), guess_warnings(guess))
