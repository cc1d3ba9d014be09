"""Parses a free-form date string one notation at a time, with mongod's error messages."""

from collections import Counter
from re import Match

from mongoemu.query.calendar.gregorian import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    clock_at,
    day_number,
    iso_day_number,
    weekday_of,
)
from mongoemu.query.calendar.notations import NOTATIONS, ORDINALS, SPANS, WEEKDAYS
from mongoemu.query.calendar.reading import MONTHS, UNSET, Reading
from mongoemu.query.calendar.zones import Zone
from mongoemu_storage.values.errors import unsupported

_BLANKS = " \t\n\r\v\f"
_LONGEST_TEXT = 2000
_NAMED_DAYS = {"yesterday": -1, "tomorrow": 1}


def scan(text: str, zone: Zone) -> int:
    scanner = _Scanner(text, text.strip(_BLANKS) or text[-1:])
    scanner.read()
    scanner.require_success(zone)
    scanner.apply_moves()
    return scanner.millis(zone)


class _Scanner(Reading):
    """Has one method for each name in `NOTATIONS`, which is called with that notation's match."""

    def __init__(self, source: str, text: str) -> None:
        super().__init__(source, text)
        self.dates = self.times = self.zones = 0
        self.moves: Counter[str] = Counter()
        self.target_weekday: int | None = None
        self.skips_today = self.within_week = self.weekday_ago = False
        self.months_to_start: int | None = None  # where "first monday of" counts from
        self.working_days: int | None = None
        self.day_of_month: str | None = None  # "first" or "last"

    def read(self) -> None:
        if not self.source:
            self.error("Empty string")
            return
        while self.position < len(self.text):
            if self.position > _LONGEST_TEXT:
                raise unsupported(f"date strings of more than {_LONGEST_TEXT} bytes")
            found = [
                (match, reader)
                for reader, pattern in NOTATIONS
                if (match := pattern.match(self.text, self.position))
            ]
            longest, reader = max(found, key=lambda candidate: candidate[0].end())
            getattr(self, reader)(longest)
            self.position = longest.end()
        if self.times:
            self.check_time()
        if self.dates:
            self.check_date()

    def skip(self, _: Match[str]) -> None:
        pass

    def unexpected(self, _: Match[str]) -> None:
        self.error("Unexpected character")

    def _claim_date(self) -> bool:
        if self.dates:
            self.error("Double date specification")
        self.dates += 1
        return self.dates == 1

    def _claim_time(self) -> bool:
        if self.times:
            self.error("Double time specification")
            return False
        self.times, self.time = 1, [0, 0, 0, 0]
        return True

    def _claim_zone(self) -> bool:
        if self.zones:
            (self.warn if self.zones == 1 else self.error)("Double timezone specification")
        self.zones += 1
        return self.zones == 1

    def _clear_time(self) -> None:
        self.times, self.time = 0, [0, 0, 0, 0]

    def fields(self, match: Match[str]) -> None:
        parts = {name: text for name, text in match.groupdict().items() if text}
        has_date, has_time = "month" in parts or "day" in parts, "hour" in parts
        time_first = has_time and "year" in parts
        if (time_first and not self._claim_time()) or (has_date and not self._claim_date()):
            return
        if has_date:
            self._set_date(parts)
        if has_time and (time_first or self._claim_time()):
            self._set_time(parts)
            if "zone" in parts:
                self.read_zone(*match.span("zone"))

    def _set_date(self, parts: dict[str, str]) -> None:
        month = parts.get("month", "1")
        self.month = MONTHS.get(month.lower()) or int(month)
        if "year" in parts:
            self.year, self.day = int(parts["year"]), 1
            if len(parts["year"]) < 4 and self.year < 100:
                self.year += 2000 if self.year < 70 else 1900
        if "day" in parts:
            self.day = int(parts["day"])

    def _set_time(self, parts: dict[str, str]) -> None:
        self.time = [int(parts.get(name, 0)) for name in ("hour", "minute", "second")]
        self.time.append(_microseconds(parts.get("fraction")))
        if "meridian" in parts:
            self.time[0] = self.time[0] % 12 + (12 if parts["meridian"] in "Pp" else 0)

    def month_and_day(self, match: Match[str]) -> None:
        if not self.dates:
            self.year = UNSET
        self.fields(match)

    def time_or_year(self, match: Match[str]) -> None:
        if self.times == 1:
            self.year, self.times = int(match[0][-4:]), 2
        else:
            first = self.time is None
            self.fields(match)
            if first and self.time:
                self.time[3] = UNSET  # mongod adds its "unset" marker as microseconds: -10 s

    def lone_year(self, match: Match[str]) -> None:
        self.year = int(match[0])

    def iso_week(self, match: Match[str]) -> None:
        if self._claim_date():
            self.year, self.month, self.day = int(match["year"]), 1, 1
            day = iso_day_number(self.year, int(match["week"]), int(match["weekday"] or 1))
            self.moves["days"] = day - day_number(self.year, 1, 1)

    def zone(self, match: Match[str]) -> None:
        if self._claim_zone():
            self.read_zone(*match.span())

    def timestamp(self, match: Match[str]) -> None:
        self._clear_time()
        self.dates, self.year, self.month, self.day = 0, 1970, 1, 1
        if self._claim_zone():
            self.offset = 0
            self.moves["seconds"] += int(match["seconds"][:24])
            sign = -1 if match["seconds"][0] == "-" else 1
            self.moves["microseconds"] = sign * _microseconds(match["fraction"])

    def named_day(self, match: Match[str]) -> None:
        word = match[0].lower()
        if word == "noon":
            self.times, self.time = 1, [12, 0, 0, 0]
        elif word != "now":
            self._clear_time()
        if word in _NAMED_DAYS:
            self.moves["days"] = _NAMED_DAYS[word]

    def month_end(self, match: Match[str]) -> None:
        self._clear_time()
        self.day_of_month = match[0].split()[0].lower()

    def quarter_hour(self, match: Match[str]) -> None:
        hour, minute = int(match["hour"]), 15
        if match["side"][0] != "b":  # mongod reads "Back of" with a capital as "front of"
            hour, minute = hour - 1, 45
        if match["meridian"]:
            hour += (12 if match["meridian"] in "Pp" else 0) - (12 if hour == 12 else 0)
        self.times, self.time = 1, [hour, minute, 0, 0]

    def weekday_in_month(self, match: Match[str]) -> None:
        self.relative(match)
        from_start = ORDINALS[match["amount"].lower()] > 0
        self.months_to_start, self.working_days = int(not from_start), None
        self.skips_today &= not from_start

    def ago(self, _: Match[str]) -> None:
        self.moves = Counter({field: -amount for field, amount in self.moves.items()})
        self.working_days = self.working_days and -self.working_days
        self.weekday_ago = self.target_weekday is not None and not self.weekday_ago

    def weekday(self, match: Match[str]) -> None:
        self._clear_time()
        self.target_weekday = WEEKDAYS[match[0].lower()]
        self.skips_today = self.weekday_ago = False

    def relative(self, match: Match[str]) -> None:
        word, unit = match["amount"].lower(), match["unit"].lower().replace("\xe2", "\xc2")
        amount = ORDINALS.get(word)
        if amount is None:
            amount = int(word.lstrip("+- \t")) * (-1) ** word.count("-")
        if unit in SPANS:
            field, size = SPANS[unit]
            self.moves[field] += amount * size
            return
        if word in ORDINALS:
            self._clear_time()
        if unit in WEEKDAYS:
            self.moves["days"] += 7 * (amount - 1 if amount > 0 else amount)
            self.target_weekday, self.weekday_ago = WEEKDAYS[unit], False
            self.skips_today = word in ORDINALS and word != "this"
        else:
            self.months_to_start, self.working_days = None, amount

    def week(self, match: Match[str]) -> None:
        self.relative(match)
        self.within_week = True
        self.target_weekday = self.target_weekday or 0

    def _weekday(self) -> int:
        return weekday_of(day_number(self.year, self.month, self.day))

    def _days_to(self, weekday: int) -> int:
        today = self._weekday()
        if self.weekday_ago and not self.within_week:
            return weekday - 6 - (today + 1) % 7
        wait = weekday - today if self.within_week else (weekday - today) % 7
        return wait or (7 if self.skips_today and self.moves["days"] >= 0 else 0)

    def apply_moves(self) -> None:
        if self.months_to_start is not None:
            self.month += self.months_to_start + self.moves.pop("months", 0)
            self.day = 1
        if self.target_weekday is not None:
            day = self.day + self._days_to(self.target_weekday)
            moment, years = clock_at(day_number(self.year, self.month, day) * DAY)
            self.year, self.month, self.day = moment.year + years, moment.month, moment.day
        self.year += self.moves["years"]
        self.month += self.moves["months"]
        self.day += self.moves["days"]
        if self.day_of_month is not None:
            last = self.day_of_month == "last"
            self.month, self.day = self.month + last, 1 - last
        self.time = self.time or [0, 0, 0, 0]
        self.time[2] += self.moves["seconds"]
        self.time[3] += self.moves["microseconds"]
        if self.working_days is not None:
            later = (self.time[0] * HOUR + self.time[1] * MINUTE + self.time[2] * SECOND) // DAY
            self.day += _working_span((self._weekday() + later) % 7, self.working_days)


def _working_span(today: int, count: int) -> int:
    """The calendar days that `count` working days span from weekday `today` (Monday is 0)."""
    start = today if today < 5 else 4 if count > 0 else 5
    weeks, weekday = divmod(start + count, 5)
    return 7 * weeks + weekday - today


def _microseconds(fraction: str | None) -> int:
    return int((fraction or "")[:6].ljust(6, "0"))
