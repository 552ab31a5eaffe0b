"""Parsing that several formats share. Bad input raises `BadRecord`."""

import math
import re
from typing import Any

from lxml import etree

from vqla_data.source.faults import UNREADABLE, BadRecord

# libxml2 itself refuses nesting deeper than 256.
_XML = etree.XMLParser(
    resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, collect_ids=False
)
_CAPITAL_IN_NAME = re.compile(rb"[A-Z](?:\w{0,40}>|\w{0,40}=|\w{0,40} \w{1,40}=)")


def parse_xml(data: bytes) -> Any:
    """The root element, with tags and attribute names in lower case. Each element knows its `sourceline`."""
    try:
        root = etree.fromstring(data, _XML)
    except etree.XMLSyntaxError as error:
        raise BadRecord(UNREADABLE, f"the XML does not parse: {error.msg}", error.lineno) from error
    if _CAPITAL_IN_NAME.search(data) or b"\0" in data[:4]:
        for element in root.iter(etree.Element):
            element.tag = element.tag.lower()
            element.attrib.update({name.lower(): value for name, value in element.attrib.items()})
    return root


def parse_number(text: object, what: str) -> float:
    try:
        number = float(str(text))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BadRecord(
            UNREADABLE, f"{what} is missing" if text is None else f"{what} is '{str(text)[:40]}', not a number"
        )
    return number
