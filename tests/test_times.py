from datetime import date, datetime

import pytest

from streamnb.times import epoch

MOMENT = 1799026200


@pytest.mark.parametrize(
    "spelt",
    [
        *(MOMENT, MOMENT * 10**3, MOMENT * 10**6, MOMENT * 10**9, f"{MOMENT}", f" {MOMENT}000 "),
        *("2027-01-04T09:30:00+08:00", "2027-01-04T01:30:00.000Z", "2027-01-04 09:30"),
        *("2027/1/4 9:30", "2027.01.04 09:30:00", "2027年1月4日 9时30分", "2027年01月04日09:30"),
        *(202701040930, "202701040930", 20270104093000, "20270104093000", datetime(2027, 1, 4, 9, 30)),
        *("Mon Jan 04 09:30:00 +0800 2027", "Mon, 04 Jan 2027 01:30:00 GMT"),
    ],
)
def test_the_usual_spellings_are_one_moment(spelt):
    assert epoch(spelt) == MOMENT


def test_a_date_alone_is_midnight_in_china():
    assert epoch("2027-01-04") == epoch("20270104") == MOMENT - 9.5 * 3600
    assert epoch(20270104) == epoch(20270104.0) == epoch(date(2027, 1, 4)) == epoch("2027-01-04")


def test_digits_that_are_no_date_are_an_epoch():
    assert (epoch(20271304), epoch(2027010409)) == (20271304, 2027010409)


@pytest.mark.parametrize(
    "spelt",
    [
        b"2027",
        None,
        "昨天",
        "01/02/2027",
        "2027-13-01",
        "0001-01-01T00:00:00Z",
        -1,
        1e30,
        10**400,
        float("nan"),
        "9" * 99,
    ],
)
def test_anything_else_is_refused(spelt):
    with pytest.raises(ValueError, match="expected epoch seconds or a date"):
        epoch(spelt)
