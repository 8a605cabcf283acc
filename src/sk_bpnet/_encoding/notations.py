"""How people write amounts, dates and times in the ways that could mean several things."""

import re


def _any_of(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_LETTER = r"[^\W\d_]"

_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|RUB|BRL|MXN|ZAR|KRW|"
    "AED|SAR|QAR|ILS|TRY|EGP|NGN|KES|THB|IDR|MYR|PHP|VND|TWD|PKR|BDT|HUF|RON|UAH|ARS|CLP|COP"
)
# Other words before a number make codes, as in "SKU 12".
_BEFORE_AMOUNT = _any_of(
    _CURRENCY_CODES,
    r"(?i:usd|eur|gbp|chf|euros?|dollars?)|(?:Rs|Rp|[kK]r|S?Fr|K[sS]h|S/)\.?|zł|Kč|Ft",
    r"\D{1,12}(?=[$€£¥₹])",
    r"[A-Z][A-Za-z]{0,2} (?=[\d,.]+[.,]\d\d$)",  # any currency, if there are cents
    r"(?:[kK][gm]|kgs|[cm]m|m[glL]|lbs?|oz|ft|sq ?ft|m[²³]|k?Wh|kW|kcal|mph|km/h|°[CF]|%)[.:]?",
    r"(?i:about|approx\.?|ca\.)",
)
_SIGNS = "$¢£¥฿元円원\u20a0-\u20c0"  # the last are Unicode's block of currencies, such as €
_NUMBER = _any_of(
    r"\d+(?:[.,]\d*)?",
    r"[.,]\d+",
    r"\d{1,3}(?:,\d\d)*(?:[.,'\u2019\s]\d{3})+(?:[.,]\d+)?",  # with its thousands apart
    r"\d+ \d\d?/\d\d?",
    r"\d+ ?(?:'|ft|st|lbs?) ?\d\d?",  # feet and inches, and the like
)
_UNIT = _any_of(
    # One letter right after a whole number is more often part of a code, as in seat "12A".
    r"[dghlmsykKLMVW]|(?<=\.\d)[A-Z]|(?<=\.\d\d)[A-Z]",
    r"\s?[^\W\d]\D{1,15}|[\s°]\D{1,15}| [a-z ]{1,30}|/[-a-z][a-z²]{0,7}",
    r"\s?[a-zµ/]+[23]|\s?l/100 ?km|/(?:5|10|100)| out of \d+\D{0,7}",
)
_NAME = r"(?:st|nd|rd|th)\b| [A-Z][a-z]{2,} [A-Z]"  # as in "5th Avenue" and "12 Main St"
AMOUNT = re.compile(
    rf"\s*{_BEFORE_AMOUNT}?[-+\u2212(<>=≤≥≈~\s{_SIGNS}]*{_NUMBER}(?:[eE][-+]?\d+)?"
    rf"(?:[-+)%‰°\"'\s{_SIGNS}]*| (?:{_CURRENCY_CODES})|(?!{_NAME})(?P<unit>{_UNIT}))"
)

_TIME = _any_of(r"\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[ap]\.?m\.?)?", r"\d\d?h\d\d")
TIME = re.compile(rf"\s*{_TIME}( ?[a-z]{{1,4}}|[-+]\d\d:?\d\d)?\s*", re.IGNORECASE)
DURATION = re.compile(
    _any_of(
        rf"-?\d+ days?,? \+?{_TIME}",
        r"\d+ ?[ydhm][a-z]*(,? ?\d+ ?[dhms][a-z]*)+",
        r"P(\d+[YMWD])*T(\d+[HM])*([\d.]+S)?",
        r"\d{3,}:\d\d:\d\d",
    )
)

_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])", r"(19|20)\d\d"
_DD, _MM = r"(0[1-9]|[12]\d|3[01])", "(0[1-9]|1[0-2])"
_DAY_AND_MONTH = _any_of(f"{_DAY}[-/.]{_MONTH}", f"{_MONTH}[-/.]{_DAY}")
_NTH = "(st|nd|rd|th)?"
_MONTH_NAME = _any_of(
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?",
    "oct(ober)?|nov(ember)?|dec(ember)?",
)
_MONTH_STEM = _any_of(  # in western Europe
    "jan|ene|gen|feb|fé?e?v|m[aä]r|maa|a[pbv]r|ma[iyg]|mei|ju[nli]|giu|lug|aug|ago|aoû",
    "se[pt]|o[cktu]t|nov|d[eéi][cz]",
)
_DAY_NOTATIONS = _any_of(
    r"\d{4}[-/._:] ?\d\d?[-/._:] ?\d\d?\.?(/\d{4}-\d\d-\d\d)?",
    r"\d\d?[-/._] ?\d\d?[-/._] ?\d{4}\.?",
    rf"{_DAY} {_DAY} {_YEAR}",
    # Only the ranges tell these from versions and other codes.
    rf"{_DAY_AND_MONTH}[-/.]\d\d|\d\d[-/.]{_MM}[-/.]{_DD}",
    rf"({_DD}{_MM}|{_MM}{_DD})(19|20)?\d\d|{_YEAR}{_MM}{_DD}([t_]\d{{4,6}}z?)?",
    # Without a year. 2-1 is rather a score, and 4.3 a number.
    rf"(?=\d+/|\d\d-\d\d){_DAY_AND_MONTH}|{_DAY}\. ?{_MONTH}\.",
    rf"(\d{{1,4}}{_NTH}( of)?[-/. ]*)?{_MONTH_NAME}[-/.,' ]*(\d\d){{1,2}}{_NTH}(,? \d{{2,4}})?",
    rf"{_MONTH_NAME}[-/. ]*\d{_NTH}(,? \d{{2,4}})?",
    rf"\d{{1,4}}{_NTH}( of)?[-/. ]*{_MONTH_NAME}\.?",
    # In any language, a word between a day and a year is a month.
    rf"{_DAY}(\.|er)? (de )?{_LETTER}{{3,12}}\.?,? (de )?{_YEAR}( {_LETTER}\.)?",
    rf"{_DAY}[-/]{_MONTH_STEM}{_LETTER}{{0,2}}\.?[-/](\d\d)?\d\d",
    r"\d{4}[年년].{2,9}|\d\d?[月월] ?\d\d?[日일]",
)
_PERIOD_NOTATIONS = _any_of(
    rf"(\d\d?[-/.]|q[1-4][-/ ]?|(k?w|week) ?\d\d?[-/, ]+){_YEAR}",
    rf"{_YEAR}([-/m]{_MM}|/{_MONTH}|[-/ ]?[qw]\d\d?(-\d)?)",
    rf"{_MM}/\d\d|fy ?\d{{2,4}}[- ]?q[1-4]|q[1-4][- ]?('|fy ?)?\d\d",
    rf"{_MONTH_STEM}{_LETTER}{{0,7}}\.? (de )?{_YEAR}",
)
_WEEKDAY = rf"{_LETTER}{{2,3}}|{_LETTER}{{3,6}}(day|tag|dag|di)|mittwoch|dimanche|{_LETTER}+(?=,)"
DATE = re.compile(
    rf"[\s'\"]*({_TIME},? )?(({_WEEKDAY})\.?,? )?"  # these may come first
    rf"{_any_of(_DAY_NOTATIONS, _PERIOD_NOTATIONS)}"
    rf"(,?( at| -)?[- t:_](({_TIME}|\d\d\.\d\d).{{0,30}}|\d\d( ?[ap]m)?)| \({_LETTER}+\))?[\s'\"]*",
    re.IGNORECASE,
)
