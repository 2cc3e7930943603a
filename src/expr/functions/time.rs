//! Functions of dates and times, in UTC. A unit such as HOUR arrives as constant text.

use chrono::{Datelike, Months, NaiveDate};

use super::Takes::{Integer, Text, Timestamp};
use super::{Call, Function, function};
use crate::data::temporal::{self, DAY_MS, DAY_SECONDS, date_of, days_of};
use crate::data::{Fault, Layout, Type};
use crate::expr::Scalar;
use crate::expr::coerce::{convert, unify};
use crate::expr::date_pattern::DatePattern;
use crate::expr::kernel::rowwise;

pub const ALL: &[Function] = &[
    function(&["TO_TIMESTAMP_LTZ"], 1..=2, from_epoch),
    function(&["TO_TIMESTAMP"], 1..=2, |call| {
        parse(call, Type::Timestamp(3), |(seconds, nanos)| temporal::join(seconds, nanos, 3))
    }),
    function(&["TO_DATE"], 1..=2, |call| parse(call, Type::Date, |(seconds, _)| Some(seconds.div_euclid(DAY_SECONDS)))),
    function(&["UNIX_TIMESTAMP"], 1..=2, |call| parse(call, Type::BigInt, |(seconds, _)| Some(seconds))),
    function(&["FROM_UNIXTIME"], 1..=2, |call| {
        let pattern =
            DatePattern::new(if call.args.len() == 2 { call.constant_text(1)? } else { "yyyy-MM-dd HH:mm:ss" })?;
        call.taking(&[Integer, Text])?.strict(Type::String, move |args, out| {
            Type::Timestamp(3).checked(args.int(0).checked_mul(1000))?;
            out.push_written(|out| pattern.write(out, (args.int(0), 0)))
        })
    }),
    function(&["DATE_FORMAT"], 2..=2, |call| {
        let pattern = DatePattern::new(call.constant_text(1)?)?;
        let call = call.taking(&[Timestamp, Text])?;
        let clock = Clock::of(&call, 0)?;
        call.strict(Type::String, move |args, out| out.push_written(|out| pattern.write(out, clock.split(args.int(0)))))
    }),
    function(&["EXTRACT"], 2..=2, extract),
    function(&["YEAR"], 1..=1, |call| extract_named(call, "YEAR")),
    function(&["QUARTER"], 1..=1, |call| extract_named(call, "QUARTER")),
    function(&["MONTH"], 1..=1, |call| extract_named(call, "MONTH")),
    function(&["WEEK"], 1..=1, |call| extract_named(call, "WEEK")),
    function(&["DAYOFYEAR"], 1..=1, |call| extract_named(call, "DOY")),
    function(&["DAYOFMONTH"], 1..=1, |call| extract_named(call, "DAY")),
    function(&["DAYOFWEEK"], 1..=1, |call| extract_named(call, "DOW")),
    function(&["HOUR"], 1..=1, |call| extract_named(call, "HOUR")),
    function(&["MINUTE"], 1..=1, |call| extract_named(call, "MINUTE")),
    function(&["SECOND"], 1..=1, |call| extract_named(call, "SECOND")),
    function(&["TIMESTAMPADD"], 3..=3, timestamp_add),
    function(&["TIMESTAMPDIFF"], 3..=3, timestamp_diff),
    function(&["CURRENT_TIMESTAMP", "NOW", "PROCTIME", "CURRENT_ROW_TIMESTAMP"], 0..=0, |call| {
        now(&call, &Type::TimestampLtz(3))
    }),
    function(&["LOCALTIMESTAMP"], 0..=0, |call| now(&call, &Type::Timestamp(3))),
    function(&["CURRENT_DATE"], 0..=0, |call| now(&call, &Type::Date)),
    function(&["window end"], 3..=3, |call| {
        let (size, offset) = (call.constant_int_or(1, 1)?, call.constant_int_or(2, 0)?);
        let ty = Type::Timestamp(3);
        call.strict(ty.clone(), move |args, out| {
            let time = args.int(0);
            Ok(out.push_int(ty.checked(time - (time - offset).rem_euclid(size) + size)?))
        })
    }),
];

/// The unit in which a date, time or timestamp counts.
#[derive(Clone, Copy)]
enum Clock {
    Days,
    Ticks { precision: u8 },
}

impl Clock {
    fn of(call: &Call, arg: usize) -> Result<Self, Fault> {
        match call.ty(arg) {
            Type::Date => Ok(Self::Days),
            Type::Time => Ok(Self::Ticks { precision: 3 }),
            other => {
                other.timestamp_precision().map(|precision| Self::Ticks { precision }).ok_or_else(|| call.wrong_types())
            }
        }
    }

    #[inline]
    fn split(self, value: i64) -> (i64, u32) {
        match self {
            Self::Days => (value * DAY_SECONDS, 0),
            Self::Ticks { precision } => temporal::split(value, precision),
        }
    }

    fn join(self, (seconds, nanos): (i64, u32)) -> Option<i64> {
        match self {
            Self::Days => Some(seconds.div_euclid(DAY_SECONDS)),
            Self::Ticks { precision } => temporal::join(seconds, nanos, precision),
        }
    }
}

/// A length of time by name.
#[derive(Clone, Copy)]
enum Unit {
    Months(i64),
    Millis(i64),
}

impl Unit {
    fn named(name: &str) -> Result<Self, Fault> {
        Ok(match name {
            "YEAR" => Self::Months(12),
            "QUARTER" => Self::Months(3),
            "MONTH" => Self::Months(1),
            "WEEK" => Self::Millis(7 * DAY_MS),
            "DAY" => Self::Millis(DAY_MS),
            "HOUR" => Self::Millis(3_600_000),
            "MINUTE" => Self::Millis(60_000),
            "SECOND" => Self::Millis(1000),
            "MILLISECOND" => Self::Millis(1),
            _ => return Err(unknown_unit(name)),
        })
    }
}

fn unknown_unit(name: &str) -> Fault {
    Fault::new(format_args!("the unit {name} is not supported here"))
}

fn now(call: &Call, ty: &Type) -> Result<Scalar, Fault> {
    let mut now = rowwise(call.name, &[], Type::TimestampLtz(3), |_, out| Ok(out.push_int(temporal::now_ms())))?;
    now.volatile = true;
    convert(&now, ty)
}

/// Out of range is NULL, as in Flink.
fn from_epoch(mut call: Call) -> Result<Scalar, Fault> {
    let factor = match call.constant_int_or(1, 3)? {
        0 => 1000,
        3 => 1,
        _ => return Err(Fault::new("the precision of TO_TIMESTAMP_LTZ is 0 for seconds or 3 for milliseconds")),
    };
    if !call.ty(0).is_numeric() {
        return Err(call.wrong_types());
    }
    let exact = call.ty(0).layout() == Layout::Int;
    if !exact {
        call.args[0] = convert(&call.args[0], &Type::Double)?;
    }
    call.args.truncate(1);
    call.args.push(Scalar::int(Type::Int, factor)?);
    let range = temporal::timestamp_range(3);
    call.strict(Type::TimestampLtz(3), move |args, out| {
        let ms = if exact { args.int(0).saturating_mul(factor) } else { (args.float(0) * factor as f64) as i64 };
        Ok(if range.contains(&ms) { out.push_int(ms) } else { out.push_null() })
    })
}

/// Text that does not fit the pattern is NULL, as in Flink.
fn parse(call: Call, ty: Type, pick: fn((i64, u32)) -> Option<i64>) -> Result<Scalar, Fault> {
    let pattern = if call.args.len() == 2 { Some(DatePattern::new(call.constant_text(1)?)?) } else { None };
    call.taking(&[Text])?.strict(ty.clone(), move |args, out| {
        let instant = match &pattern {
            Some(pattern) => pattern.parse(args.text(0)),
            None => temporal::parse_timestamp(args.text(0), 3).ok().map(|ms| temporal::split(ms, 3)),
        };
        Ok(match instant.and_then(pick).filter(|value| ty.range().contains(value)) {
            Some(value) => out.push_int(value),
            None => out.push_null(),
        })
    })
}

fn extract_named(mut call: Call, unit: &str) -> Result<Scalar, Fault> {
    call.args.insert(0, Scalar::text(unit)?);
    extract(Call { name: "EXTRACT", ..call })
}

fn extract(call: Call) -> Result<Scalar, Fault> {
    fn date(seconds: i64) -> NaiveDate {
        date_of(seconds.div_euclid(DAY_SECONDS))
    }
    let field: fn(i64, u32) -> i64 = match call.constant_text(0)? {
        "YEAR" => |seconds, _| date(seconds).year().into(),
        "QUARTER" => |seconds, _| date(seconds).quarter().into(),
        "MONTH" => |seconds, _| date(seconds).month().into(),
        "WEEK" => |seconds, _| date(seconds).iso_week().week().into(),
        "DOY" => |seconds, _| date(seconds).ordinal().into(),
        "DAY" => |seconds, _| date(seconds).day().into(),
        "DOW" => |seconds, _| date(seconds).weekday().number_from_sunday().into(),
        "ISODOW" => |seconds, _| date(seconds).weekday().number_from_monday().into(),
        "HOUR" => |seconds, _| seconds.rem_euclid(DAY_SECONDS) / 3600,
        "MINUTE" => |seconds, _| seconds.rem_euclid(3600) / 60,
        "SECOND" => |seconds, _| seconds.rem_euclid(60),
        "MILLISECOND" => |_, nanos| (nanos / 1_000_000).into(),
        "EPOCH" => |seconds, _| seconds,
        other => return Err(unknown_unit(other)),
    };
    let clock = Clock::of(&call, 1)?;
    call.strict(Type::BigInt, move |args, out| {
        let (seconds, nanos) = clock.split(args.int(1));
        Ok(out.push_int(field(seconds, nanos)))
    })
}

/// The day of the month stays, or becomes the month's last.
fn add_months((seconds, nanos): (i64, u32), months: i64) -> Option<(i64, u32)> {
    let (date, by) = (date_of(seconds.div_euclid(DAY_SECONDS)), Months::new(months.unsigned_abs().try_into().ok()?));
    let moved = if months < 0 { date.checked_sub_months(by) } else { date.checked_add_months(by) }?;
    Some((days_of(moved) * DAY_SECONDS + seconds.rem_euclid(DAY_SECONDS), nanos))
}

fn month_number(seconds: i64) -> i64 {
    let date = date_of(seconds.div_euclid(DAY_SECONDS));
    i64::from(date.year() - 1970) * 12 + i64::from(date.month0())
}

/// Moves the first argument by the interval that is the second, forward or back by `sign`.
pub(super) fn add_interval(call: &Call, sign: i64) -> Result<Scalar, Fault> {
    let (clock, ty) = (Clock::of(call, 0)?, call.ty(0).clone());
    let result = ty.clone();
    match (&ty, call.ty(1)) {
        (Type::Time, Type::MonthInterval) => Err(call.wrong_types()),
        (Type::Time, _) => call.strict(result, move |args, out| {
            Ok(out.push_int((args.int(0) + sign * (args.int(1) % DAY_MS)).rem_euclid(DAY_MS)))
        }),
        (_, Type::MonthInterval) => call.strict(result, move |args, out| {
            let moved = add_months(clock.split(args.int(0)), sign * args.int(1));
            Ok(out.push_int(ty.checked(moved.and_then(|instant| clock.join(instant)))?))
        }),
        (Type::Date, _) => call.strict(result, move |args, out| {
            Ok(out.push_int(ty.checked(args.int(0) + sign * (args.int(1) / DAY_MS))?))
        }),
        _ => {
            let ticks_per_ms = sign * temporal::ticks_per_second(ty.timestamp_precision().unwrap_or(3)) / 1000;
            call.strict(result, move |args, out| {
                let moved = args.int(1).checked_mul(ticks_per_ms).and_then(|ticks| ticks.checked_add(args.int(0)));
                Ok(out.push_int(ty.checked(moved)?))
            })
        }
    }
}

fn timestamp_add(call: Call) -> Result<Scalar, Fault> {
    let mut point = call.args[2].clone();
    let unit = match Unit::named(call.constant_text(0)?)? {
        Unit::Months(months) => Scalar::int(Type::MonthInterval, months)?,
        Unit::Millis(ms) => {
            if point.ty == Type::Date && ms < DAY_MS {
                point = convert(&point, &Type::Timestamp(6))?;
            }
            Scalar::int(Type::DayInterval, ms)?
        }
    };
    Function::call("+", vec![point, Function::call("*", vec![unit, call.args[1].clone()])?])
}

fn timestamp_diff(mut call: Call) -> Result<Scalar, Fault> {
    let unit = Unit::named(call.constant_text(0)?)?;
    let points = unify(&call.args.split_off(1))?.0;
    call.args.extend(points);
    let clock = Clock::of(&call, 1)?;
    call.strict(Type::Int, move |args, out| {
        let (from, to) = (clock.split(args.int(1)), clock.split(args.int(2)));
        let count = match unit {
            Unit::Millis(ms) => {
                ((to.0 - from.0) * 1000 + i64::from(to.1 / 1_000_000) - i64::from(from.1 / 1_000_000)) / ms
            }
            Unit::Months(months) => {
                let (earlier, later, sign) = if from <= to { (from, to, 1) } else { (to, from, -1) };
                let begun = month_number(later.0) - month_number(earlier.0);
                sign * (begun - i64::from(add_months(earlier, begun) > Some(later))) / months
            }
        };
        Ok(out.push_int(Type::Int.checked(count)?))
    })
}

/// `FLOOR(time TO unit)` and `CEIL(time TO unit)`. Weeks start on Sunday.
pub(super) fn round_to_unit(call: &Call, up: bool) -> Result<Scalar, Fault> {
    const A_SUNDAY_MS: i64 = 3 * DAY_MS;
    let (clock, ty, unit) = (Clock::of(call, 0)?, call.ty(0).clone(), Unit::named(call.constant_text(1)?)?);
    call.strict(ty.clone(), move |args, out| {
        let instant = clock.split(args.int(0));
        let boundary = |ahead: i64| match unit {
            Unit::Months(months) => add_months((0, 0), (month_number(instant.0).div_euclid(months) + ahead) * months),
            Unit::Millis(size) => {
                let ms = temporal::join(instant.0, instant.1, 3)?;
                Some(temporal::split(ms - (ms - A_SUNDAY_MS).rem_euclid(size) + ahead * size, 3))
            }
        };
        let rounded = boundary(0).and_then(|floor| if up && floor != instant { boundary(1) } else { Some(floor) });
        Ok(out.push_int(ty.checked(rounded.and_then(|instant| clock.join(instant)))?))
    })
}
