"""Telling a numeric identifier from a measurement.

Values alone cannot: a day number is as unique, whole and sorted as a row counter. Dropping a
measurement costs far more than keeping a counter, so the name must say so too.
"""

import re

import numpy as np

from leastloss.arrays import Floats

# A name that ends in one of these is an identifier's: "customer_id", "Invoice No".
ENDINGS = re.compile(r"(^| )(id|[cprsu]id|uuid|guid|identifier|key|code|idx|no|nr|#)$|^id ")
# So is a name made of nothing but these: "Order" and "row number", but not "Reynolds number".
WORDS = re.compile(
    r"(id|index|number|num|row|line|order|serial|sequence|seq|counter|record|entry|observation"
    r"|obs|case|sample|subject|patient|participant|respondent|student|employee|customer|user"
    r"|member|account|invoice|transaction|ticket|listing|parcel|product|item|sku|reference|ref"
    r"|names?|unnamed( \d+)?|level 0| )+"
)


def words_of(name: str) -> str:
    """In lower case with spaces between, however the name joins them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+|#", spaced))


def is_identifier(name: str, ordered: Floats) -> bool:
    """Whether a column, given in order, has an identifier's name and distinct whole numbers."""
    words = words_of(name)
    if name and not (ENDINGS.search(words) or WORDS.fullmatch(words)):
        return False
    repeats = np.count_nonzero(ordered[1:] == ordered[:-1])  # a few rows may be in there twice
    return bool(repeats <= len(ordered) // 20 and (ordered == ordered.round()).all())
