//! Java's date patterns, such as `yyyy-MM-dd HH:mm`, translated for chrono.

use std::io::Write;

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{DateTime, NaiveTime};

use crate::data::Fault;

pub struct DatePattern(Vec<Item<'static>>);

impl DatePattern {
    pub fn new(pattern: &str) -> Result<Self, Fault> {
        let mut translated = String::new();
        let mut rest = pattern;
        let mut quoted = false;
        while let Some(first) = rest.chars().next() {
            let mut taken = first.len_utf8();
            match first {
                '\'' if rest.starts_with("''") => {
                    translated.push('\'');
                    taken = 2;
                }
                '\'' => quoted = !quoted,
                '%' => translated.push_str("%%"),
                _ if quoted || !(first.is_ascii_alphabetic() || "[]{}#".contains(first)) => translated.push(first),
                _ => {
                    taken = rest.len() - rest.trim_start_matches(first).len();
                    translated.push_str(specifier(&rest[..taken])?);
                }
            }
            rest = &rest[taken..];
        }
        StrftimeItems::new(&translated).parse_to_owned().map(Self).map_err(Fault::new)
    }

    pub fn write(&self, out: &mut Vec<u8>, (seconds, nanos): (i64, u32)) {
        let instant = DateTime::from_timestamp(seconds, nanos).unwrap_or_default();
        // Writing to a vector cannot fail, and an instant has every field.
        let _ = write!(out, "{}", instant.format_with_items(self.0.iter()));
    }

    /// Seconds and nanoseconds. Fields that the pattern lacks are those of 1970-01-01 00:00.
    pub fn parse(&self, text: &str) -> Option<(i64, u32)> {
        let mut fields = Parsed::new();
        chrono::format::parse(&mut fields, text, self.0.iter()).ok()?;
        // A field that was read refuses another value, so these fill only the gaps.
        if fields.year_mod_100().is_none() {
            let _ = fields.set_year(1970);
        }
        if fields.ordinal().is_none() {
            let _ = (fields.set_month(1), fields.set_day(1));
        }
        let hour = fields.hour_div_12().unwrap_or(0) * 12 + fields.hour_mod_12().unwrap_or(0);
        let [minute, second, nanos] =
            [fields.minute(), fields.second(), fields.nanosecond()].map(|field| field.unwrap_or(0));
        let instant = fields.to_naive_date().ok()?.and_time(NaiveTime::from_hms_opt(hour, minute, second)?);
        Some((instant.and_utc().timestamp() - i64::from(fields.offset().unwrap_or(0)), nanos))
    }
}

fn specifier(letters: &str) -> Result<&'static str, Fault> {
    Ok(match letters {
        "y" | "yyyy" | "uuuu" => "%Y",
        "yy" => "%y",
        "M" => "%-m",
        "MM" => "%m",
        "MMM" => "%b",
        "MMMM" => "%B",
        "d" => "%-d",
        "dd" => "%d",
        "D" => "%-j",
        "DDD" => "%j",
        "E" | "EE" | "EEE" => "%a",
        "EEEE" => "%A",
        "a" => "%p",
        "H" => "%-H",
        "HH" => "%H",
        "h" => "%-I",
        "hh" => "%I",
        "m" => "%-M",
        "mm" => "%M",
        "s" => "%-S",
        "ss" => "%S",
        "SSS" => "%3f",
        "SSSSSS" => "%6f",
        "SSSSSSSSS" => "%9f",
        "Z" => "%z",
        _ => return Err(Fault::new(format_args!("`{letters}` is not supported in a date pattern"))),
    })
}
