"""Tells the formats apart by content, and hands each to its parser."""

from itertools import chain
from typing import BinaryIO

from ingest.formats import ctest_xml, gtest_xml
from ingest.formats.records import RefusedError, Report
from ingest.formats.streams import decoded, inflated
from ingest.formats.xml_stream import XmlStream


def read_report(stream: BinaryIO, *, parts: bool = False) -> Report:
    text = decoded(inflated(stream))
    head = next((stripped for piece in text if (stripped := piece.lstrip())), "")
    if not head:
        raise RefusedError("empty file")
    document = XmlStream(chain([head], text))
    if document.root.tag == "Site":
        return ctest_xml.read(document)
    return gtest_xml.read(document, listing=document.root.get("failures") is None)
