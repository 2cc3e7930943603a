//! Dates, times and timestamps: their units and their standard spellings. The time zone is UTC.

use std::cell::Cell;
use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate};

use super::Fault;

pub const DAY_SECONDS: i64 = 86_400;
pub const DAY_MS: i64 = DAY_SECONDS * 1000;
/// The years 0000 to 9999, in days since 1970.
pub const DAYS: RangeInclusive<i64> = -719_528..=2_932_896;

/// A timestamp counts milliseconds, microseconds or nanoseconds, by its precision.
#[inline]
pub const fn ticks_per_second(precision: u8) -> i64 {
    match precision {
        0..=3 => 1_000,
        4..=6 => 1_000_000,
        _ => 1_000_000_000,
    }
}

/// Nanoseconds reach only from 1677 to 2262.
#[inline]
pub fn timestamp_range(precision: u8) -> RangeInclusive<i64> {
    let per_day = DAY_SECONDS * ticks_per_second(precision);
    DAYS.start().saturating_mul(per_day)..=(DAYS.end() + 1).saturating_mul(per_day) - 1
}

/// Whole seconds, and the nanoseconds that remain.
#[inline]
pub fn split(ticks: i64, precision: u8) -> (i64, u32) {
    match precision {
        0..=3 => (ticks.div_euclid(1_000), ticks.rem_euclid(1_000) as u32 * 1_000_000),
        4..=6 => (ticks.div_euclid(1_000_000), ticks.rem_euclid(1_000_000) as u32 * 1_000),
        _ => (ticks.div_euclid(1_000_000_000), ticks.rem_euclid(1_000_000_000) as u32),
    }
}

#[inline]
pub fn join(seconds: i64, nanos: u32, precision: u8) -> Option<i64> {
    let fraction = match precision {
        0..=3 => nanos / 1_000_000,
        4..=6 => nanos / 1_000,
        _ => nanos,
    };
    seconds.checked_mul(ticks_per_second(precision))?.checked_add(fraction.into())
}

/// Every stored date is within [`DAYS`], which the calendar covers.
#[inline]
pub fn date_of(days: i64) -> NaiveDate {
    NaiveDate::from_epoch_days(days as i32).unwrap_or_default()
}

#[inline]
pub fn days_of(date: NaiveDate) -> i64 {
    date.to_epoch_days().into()
}

pub fn now_ms() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    #[inline]
    fn digits<const COUNT: usize>(&mut self) -> Option<u32> {
        let (digits, rest) = self.0.split_first_chunk::<COUNT>()?;
        let value = digits.iter().try_fold(0, |value, byte| Some(value * 10 + char::from(*byte).to_digit(10)?))?;
        self.0 = rest;
        Some(value)
    }

    #[inline]
    fn short_number(&mut self) -> Option<u32> {
        self.digits::<2>().or_else(|| self.digits::<1>())
    }

    #[inline]
    fn skip(&mut self, byte: u8) -> Option<()> {
        self.0 = self.0.strip_prefix(&[byte])?;
        Some(())
    }

    #[inline]
    fn date(&mut self) -> Option<i64> {
        let year = self.digits::<4>()?;
        let month = self.skip(b'-').and_then(|()| self.short_number())?;
        let day = self.skip(b'-').and_then(|()| self.short_number())?;
        // Neighbouring records are nearly always of one day, and the calendar is the dearest part.
        thread_local!(static LAST: Cell<(u32, i64)> = const { Cell::new((u32::MAX, 0)) });
        let date = year * 10_000 + month * 100 + day;
        if LAST.get().0 != date {
            LAST.set((date, days_of(NaiveDate::from_ymd_opt(year as i32, month, day)?)));
        }
        Some(LAST.get().1)
    }

    #[inline]
    fn time(&mut self) -> Option<(i64, u32)> {
        let hour = self.short_number()?;
        let minute = self.skip(b':').and_then(|()| self.short_number())?;
        let second = if self.skip(b':').is_some() { self.short_number()? } else { 0 };
        let mut nanos = 0;
        if self.skip(b'.').is_some() {
            let mut worth = 100_000_000;
            while worth > 0
                && let Some(digit) = self.digits::<1>()
            {
                nanos += digit * worth;
                worth /= 10;
            }
        }
        (hour < 24 && minute < 60 && second < 60).then_some((i64::from(hour * 3600 + minute * 60 + second), nanos))
    }

    /// Seconds ahead of UTC.
    #[inline]
    fn offset(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.skip(b'Z').is_some() {
            return Some(0);
        }
        let sign = self.skip(b'+').map(|()| 1).or_else(|| self.skip(b'-').map(|()| -1))?;
        let hours = self.digits::<2>()?;
        let minutes = if self.skip(b':').is_some() || !self.0.is_empty() { self.digits::<2>()? } else { 0 };
        (hours <= 18 && minutes < 60).then_some(sign * i64::from(hours * 3600 + minutes * 60))
    }
}

#[inline]
fn scan<T>(text: &str, wanted: &str, read: impl FnOnce(&mut Scanner) -> Option<T>) -> Result<T, Fault> {
    let mut scanner = Scanner(text.as_bytes().trim_ascii());
    read(&mut scanner).filter(|_| scanner.0.is_empty()).ok_or_else(|| Fault::not_a(text, wanted))
}

pub fn parse_date(text: &str) -> Result<i64, Fault> {
    scan(text, "date, such as 2024-01-31", |scanner| scanner.date())
}

pub fn parse_time(text: &str) -> Result<i64, Fault> {
    scan(text, "time, such as 09:30:00", |scanner| scanner.time().map(|(seconds, _)| seconds * 1000))
}

/// Reads the SQL and ISO 8601 spellings. One with an offset is converted to UTC.
#[inline]
pub fn parse_timestamp(text: &str, precision: u8) -> Result<i64, Fault> {
    scan(text, "timestamp, such as 2024-01-31 09:30:00.250", |scanner| {
        let days = scanner.date()?;
        let has_time = scanner.skip(b' ').or_else(|| scanner.skip(b'T')).is_some();
        let (seconds, nanos) = if has_time { scanner.time()? } else { (0, 0) };
        join(days * DAY_SECONDS + seconds - scanner.offset()?, nanos, precision)
            .filter(|ticks| timestamp_range(precision).contains(ticks))
    })
}

/// Writes the last `width` digits of `value`.
#[inline]
pub fn write_padded(out: &mut Vec<u8>, mut value: u32, width: usize) {
    let start = out.len();
    out.resize(start + width, b'0');
    for digit in out[start..].iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
}

pub fn write_date(out: &mut Vec<u8>, days: i64) {
    let date = date_of(days);
    write_padded(out, date.year() as u32, 4);
    out.push(b'-');
    write_padded(out, date.month(), 2);
    out.push(b'-');
    write_padded(out, date.day(), 2);
}

/// The fraction has as many digits as it needs, and at least `min_digits`.
pub fn write_time(out: &mut Vec<u8>, (seconds, nanos): (i64, u32), min_digits: u8) {
    let seconds = seconds.rem_euclid(DAY_SECONDS) as u32;
    write_padded(out, seconds / 3600, 2);
    out.push(b':');
    write_padded(out, seconds / 60 % 60, 2);
    out.push(b':');
    write_padded(out, seconds % 60, 2);
    if nanos > 0 || min_digits > 0 {
        out.push(b'.');
        let shortest = out.len() + usize::from(min_digits);
        write_padded(out, nanos, 9);
        while out.len() > shortest && out.ends_with(b"0") {
            out.pop();
        }
    }
}

pub fn write_timestamp(out: &mut Vec<u8>, (seconds, nanos): (i64, u32), separator: u8, min_digits: u8) {
    write_date(out, seconds.div_euclid(DAY_SECONDS));
    out.push(separator);
    write_time(out, (seconds, nanos), min_digits);
}

/// An instant in milliseconds, for a message.
pub fn describe_ms(ms: i64) -> String {
    if !timestamp_range(3).contains(&ms) {
        return format!("{ms} ms");
    }
    let mut out = Vec::new();
    write_timestamp(&mut out, split(ms, 3), b' ', 3);
    String::from_utf8_lossy(&out).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2024-02-29 09:00:00",
            "2024-02-29T09:00",
            "2024-02-29T09:00:00.000Z",
            "2024-02-29 14:30:00.000000+05:30",
            "2024-02-28T23:00:00.000000000-1000",
        ] {
            assert_eq!(parse_timestamp(text, 3), Ok(1_709_197_200_000), "{text}");
        }
    }

    #[test]
    fn impossible_times_are_faults() {
        for text in ["2023-02-29 00:00:00", "2024-01-01 24:00:00", "2024-01-01 00:00:00 UTC", "1709197200000", ""] {
            assert!(parse_timestamp(text, 3).is_err(), "{text}");
        }
        assert!(parse_timestamp("2300-01-01 00:00:00", 9).is_err());
    }

    #[test]
    fn the_range_ends_with_year_9999() {
        assert_eq!(describe_ms(*timestamp_range(3).start()), "0000-01-01 00:00:00.000");
        assert_eq!(describe_ms(*timestamp_range(3).end()), "9999-12-31 23:59:59.999");
        assert_eq!(describe_ms(-1000), "1969-12-31 23:59:59.000");
    }
}
