//! The notations in which directories write an instant. Each gives seconds since 1970.

use jiff::civil::{Date, date};

/// Tenths of a microsecond since 1601.
pub fn from_file_time(ticks: i64) -> i64 {
    const SECONDS_BEFORE_1970: i64 = 11_644_473_600;
    ticks / 10_000_000 - SECONDS_BEFORE_1970
}

/// RFC 4517, 3.3.13: a date and an hour, perhaps minutes and seconds, perhaps a fraction of the
/// last of these, and then `Z` or an offset.
pub fn from_generalized_time(text: &str) -> Option<i64> {
    let (local, zone) = text.split_at(text.find(['Z', '+', '-'])?);
    let (whole, fraction) = local.split_once(['.', ',']).unwrap_or((local, "0"));
    let (day, clock) = whole.split_at_checked(8).filter(|it| is_number(it.0))?;
    let (time_of_day, unit) = clock_seconds(clock)?;
    let offset = match zone.split_at(1) {
        ("Z", "") => 0,
        ("+", offset) if offset.len() <= 4 => clock_seconds(offset)?.0,
        ("-", offset) if offset.len() <= 4 => -clock_seconds(offset)?.0,
        _ => return None,
    };
    let day = Date::strptime("%Y%m%d", day).ok()?;
    let midnight = day.duration_since(date(1970, 1, 1)).as_secs();
    Some(midnight + time_of_day + part_of(unit, fraction)? - offset)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Of `HH`, `HHMM` or `HHMMSS`, with the length of its last unit. A leap second is number 60.
fn clock_seconds(clock: &str) -> Option<(i64, i64)> {
    if !is_number(clock) || !matches!(clock.len(), 2 | 4 | 6) {
        return None;
    }
    let mut fields = (clock.as_bytes().chunks(2)).zip([(3600, 23), (60, 59), (1, 60)]);
    fields.try_fold((0, 0), |(sum, _), (digits, (unit, most))| {
        let count: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
        (count <= most).then_some((sum + count * unit, unit))
    })
}

/// Rounded down, by long multiplication from the last digit.
fn part_of(unit: i64, fraction: &str) -> Option<i64> {
    let digits = fraction.bytes().rev();
    is_number(fraction).then(|| {
        digits.fold(0, |carry, digit| {
            (i64::from(digit - b'0') * unit + carry) / 10
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW_YEAR: i64 = 1_893_456_000;

    #[test]
    fn every_legal_form_gives_its_instant() {
        assert_eq!(from_file_time(135_379_296_000_000_000), NEW_YEAR);
        for (text, later) in [
            ("20300101000000Z", 0),
            ("203001010001Z", 60),
            ("2030010101Z", 3600),
            ("20300101000000.0Z", 0),
            ("20300101000001,999999999999999999999999Z", 1),
            ("203001010000.5Z", 30),
            ("2030010100.25Z", 900),
            ("20300101020000+0200", 0),
            ("2030010102+02", 0),
            ("20291231183000.1-0530", 0),
            ("20291231235960Z", 0),
        ] {
            assert_eq!(
                from_generalized_time(text),
                Some(NEW_YEAR + later),
                "{text}"
            );
        }
        assert_eq!(
            from_generalized_time("99991231235959Z"),
            Some(253_402_300_799)
        );
        assert_eq!(
            from_generalized_time("000001010000Z"),
            Some(-62_167_219_200)
        );
    }

    #[test]
    fn anything_else_gives_none() {
        for text in [
            "",
            "Z",
            "20300101Z",
            "20300101000000",
            "2030010100000Z",
            "20301301000000Z",
            "20300230000000Z",
            "20300101240000Z",
            "20300101000000.Z",
            "20300101000000Z0",
            "20300101000000+2",
            "20300101000000+020000",
            "2030-01-01T00:00:00Z",
            "203é010100000Z",
            "2030010é00000Z",
        ] {
            assert_eq!(from_generalized_time(text), None, "{text}");
        }
    }
}
