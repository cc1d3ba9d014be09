"""Date expressions: parts, strings, arithmetic and time zones."""

from datetime import timedelta

from bson import DatetimeMS, Timestamp

from tests.compat.tables import OID, D, L, date, expression, pipeline

DATE = date("2021-03-04T05:06:07.089")
DATES = [
    *(DATE, date("2021-01-03T23:59:59.999"), date("2020-02-29"), date("2023-01-31T12:00")),
    *(date("1969-12-31T23:59:58.500"), date("0001-01-01"), date("9999-12-31T23:00")),
    *(DatetimeMS(-(10**14)), DatetimeMS(10**15), OID, Timestamp(5, 1), None),
]
ZONES = [{}, {"timezone": "America/New_York"}, {"timezone": "+05:45"}]
CLOCK_CHANGES = [
    ("America/New_York", date("2021-03-14T07:00")),
    ("America/New_York", date("2021-11-07T06:00")),
    ("Europe/Paris", date("2021-03-28T01:00")),
    ("Europe/Paris", date("2021-10-31T01:00")),
    ("Australia/Lord_Howe", date("2021-04-03T15:00")),
    ("America/Sao_Paulo", date("2017-10-15T03:00")),
]
PARTS = [
    *("$year", "$month", "$dayOfMonth", "$hour", "$minute", "$second", "$millisecond"),
    *("$dayOfYear", "$dayOfWeek", "$week", "$isoWeekYear", "$isoWeek", "$isoDayOfWeek"),
]
UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"]
WELL_FORMED = {
    "$year": {"date": DATE, "timezone": "UTC"},
    "$dateToParts": {"date": DATE, "timezone": "UTC", "iso8601": True},
    "$dateFromParts": {"year": 2021, "month": 3, "second": 1, "timezone": "UTC"},
    "$dateToString": {"date": DATE, "format": "%Y", "timezone": "UTC", "onNull": 0},
    "$dateFromString": {"dateString": "2021-03-04", "format": "%Y-%m-%d", "timezone": "UTC"},
    "$dateAdd": {"startDate": DATE, "unit": "day", "amount": 1, "timezone": "UTC"},
    "$dateSubtract": {"startDate": DATE, "unit": "day", "amount": 1},
    "$dateDiff": {"startDate": DATE, "endDate": DATE, "unit": "week", "startOfWeek": "MON"},
    "$dateTrunc": {"date": DATE, "unit": "week", "binSize": 2, "timezone": "UTC"},
}
FREE_FORM = [
    *("2020-01-15", "2020-1-5", "2020/01/15", "1/15/20", "15/1/2020", "15.01.2020", "20200115"),
    *("January 15th, 2020", "15-Jan-2020", "Jan 2020", "2020-01", "2020-W03-2", "2020-015"),
    *("Wed, 15 Jan 2020 10:20:30 GMT", "Mon Jan 15 2020", "15/Jan/2020:10:20:30 -0700", "@-1.5"),
    *("2020-02-30", "2020-13-01", "2020-01-32", "0000-01-01", "+12020-01-01", "2020", "Jan 15"),
    *("", " ", "June", "not a date", "today", "1579046400000", "é"),
    *(
        "2020-01-15" + ending
        for ending in (
            *("T10:20:30Z", "T10:20", "T10", " 10:20:30.123", "T10:20:30.123456789+02:00", " 1020"),
            *(" 5:30 PM", " 12:00:01 a.m.", "T102030-0530", " noon EST", " 24:00:00", "T25:00:00"),
            *("T23:59:60", " Europe/Paris", " Z Z", " +1 day", " 2 weeks ago", " next monday"),
            *(" next week", " last day of", " tomorrow"),
        )
    ),
]
FORMATTED = {
    "%Y-%m-%d": [
        "2020-01-15",
        "2020-1-5",
        "2020/01/15",
        "2020-01",
        "2020-01-15x",
        "2020-02-30",
        "",
    ],
    "%d/%m/%Y %H:%M:%S.%L": [
        "15/01/2020 10:20:30.5",
        "15/01/2020 25:00:00.0",
        "15/01/2020 1:2:3.4",
    ],
    "%G-W%V-%u": ["2020-W53-7", "2020-W54-1", "2020-W01-8"],
    "%Y %j": ["2020 059", "2020 400"],
    "%j %Y": ["059 2020"],
    "%Y %V": ["2020 03"],
    "%b %d %Y %z": ["Jan 15 2020 +0530", "Jan 15 2020 PDT", "Foo 15 2020 Z", "Jan 15 2020 x/y"],
    "%B %d, %Y %Z%%": ["January 15, 2020 -90%", "January 15, 2020 90%"],
    "%H:%M": ["10:20"],
    "%U": ["1"],
    "%": ["1"],
}


def on_dates(spec, dates=DATES):
    return pipeline([{"d": value} for value in dates], [{"$project": {"_id": 0, "r": spec}}])


def around(moment):
    return [moment + timedelta(days=d, minutes=m) for d in (-1, 0, 1) for m in (-45, 15, 75)]


def variations(operator, spec):
    yield from (expression({operator: other}) for other in (1, [], {**spec, "x": 1}))
    for name in spec:
        yield expression({operator: {key: spec[key] for key in spec if key != name}})
        for value in (None, "x", 1.5):
            yield expression({operator: {**spec, name: value}})
            yield expression({operator: {**spec, name: "$a"}}, {"a": value})


def from_string(text, **options):
    return expression({"$dateFromString": {"dateString": text, **options}})


CASES = [
    *(on_dates({op: "$d"}, dates) for dates in (DATES[:7], ["a"]) for op in PARTS),
    *(on_dates([{op: {"date": "$d", **zone}} for op in PARTS]) for zone in ZONES),
    *(
        on_dates({"$dateToParts": {"date": "$d", "iso8601": iso, **zone}})
        for iso in (True, False)
        for zone in ZONES
    ),
    *(
        on_dates({"$dateToString": {"date": "$d", **text, **zone}}, dates)
        for dates in (DATES[:5], DATES[5:])
        for zone in ZONES
        for text in (
            {},
            {"format": "%d.%m. %H:%M:%S"},
            {"format": "%b %B %G %j %L %w %u %U %V %Y %z %Z %%"},
        )
    ),
    *(
        on_dates(spec)
        for unit in UNITS
        for zone in ZONES
        for spec in (
            {"$dateAdd": {"startDate": "$d", "unit": unit, "amount": 13, **zone}},
            {"$dateSubtract": {"startDate": "$d", "unit": unit, "amount": L(1), **zone}},
            {"$dateDiff": {"startDate": "$d", "endDate": DATE, "unit": unit, **zone}},
            {"$dateTrunc": {"date": "$d", "unit": unit, **zone}},
            {
                "$dateTrunc": {
                    "date": "$d",
                    "unit": unit,
                    "binSize": 7,
                    "startOfWeek": "fri",
                    **zone,
                }
            },
        )
    ),
    *(
        on_dates({op: {**spec, "timezone": zone}}, around(moment))
        for zone, moment in CLOCK_CHANGES
        for op, spec in (
            ("$dateAdd", {"startDate": "$d", "unit": "day", "amount": 1}),
            ("$dateAdd", {"startDate": "$d", "unit": "day", "amount": -1}),
            ("$dateDiff", {"startDate": "$d", "endDate": moment, "unit": "hour"}),
            ("$dateTrunc", {"date": "$d", "unit": "day"}),
        )
    ),
    *(
        on_dates(
            {
                "$dateFromParts": {"year": moment.year, "month": moment.month, "day": moment.day}
                | {"minute": "$d", "timezone": zone}
            },
            [30, 90, 150, 210, 1545],
        )
        for zone, moment in CLOCK_CHANGES
    ),
    *(
        expression({"$dateFromParts": parts})
        for parts in (
            {"year": 2021, "month": 14, "day": 0, "hour": -1, "millisecond": D("1500")},
            {"isoWeekYear": 2020, "isoWeek": 54, "isoDayOfWeek": 0},
            *({"year": 0}, {"isoWeekYear": 10000}, {"year": 1, "day": 40000}),
            *({"year": 1, "isoWeek": 1}, {"isoWeekYear": 1, "day": 1}),
            {"year": 1, "second": L(2**62)},
        )
    ),
    *(
        expression({op: {"startDate": DATE, "unit": unit, "amount": amount}})
        for op in ("$dateAdd", "$dateSubtract")
        for unit in ("year", "millisecond")
        for amount in (400_000_000, L(2**63 - 1), L(-(2**63)))
    ),
    *(
        expression({"$dateTrunc": {"date": DATE, "unit": unit, "binSize": size}})
        for unit in ("hour", "day")
        for size in (0, L(2**62))
    ),
    *(case for operator, spec in WELL_FORMED.items() for case in variations(operator, spec)),
    *(from_string(text) for text in FREE_FORM),
    *(
        from_string(f"2020-01-15 10:20{ending}", timezone="Europe/Paris")
        for ending in ("", "Z", "+02", " est")
    ),
    *(from_string(text, format=form) for form, texts in FORMATTED.items() for text in texts),
    on_dates(
        {"$dateFromString": {"dateString": "$d", "onError": "$d", "onNull": "$_id"}},
        ["2020-01-15", "x", 1, None],
    ),
]

CASES += [
    expression({"$toDate": f"{day} {move}"})
    for day in ("2023-08-17 09:30", "2023-09-02")
    for move in (
        *("second friday of", "last sun of +1 month", "this monday of next year"),
        *("+7 weekdays", "3 weekdays ago", "this weekday", "previous weekday +30 hours"),
        *("back of 7pm", "front of 0", "Back of 9", "tue ago", "next sunday ago +1 month"),
    )
]
