//! Interval literals, such as `INTERVAL '10' SECOND` and `INTERVAL '1 12:30' DAY TO MINUTE`.

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::Words;
use crate::data::temporal::DAY_MS;
use crate::data::{Type, decimal};
use crate::sql::refusal::Refusal;

/// Each with its length in months or milliseconds. `TO` spans neighbours in one list.
const UNITS: [(Type, &[(&str, i64)]); 4] = [
    (Type::MonthInterval, &[("YEAR", 12), ("MONTH", 1)]),
    (Type::MonthInterval, &[("QUARTER", 3)]),
    (Type::DayInterval, &[("WEEK", 7 * DAY_MS)]),
    (Type::DayInterval, &[("DAY", DAY_MS), ("HOUR", 3_600_000), ("MINUTE", 60_000), ("SECOND", 1000)]),
];

/// What follows the word `INTERVAL`: its type and its value.
pub fn literal(parser: &mut Parser) -> Result<(Type, i64), Refusal> {
    let at = parser.at();
    let negated = parser.consume_token(&Token::Minus);
    let (Token::SingleQuotedString(text) | Token::Number(text, _)) = parser.next_token().token else {
        return Err(at.unsupported("an INTERVAL that is not a literal"));
    };
    let mut unit = |after_to: bool| {
        if after_to && !parser.words("TO") {
            return Ok(None);
        }
        let name = parser.name()?.value.to_uppercase();
        parser.numbers().map(|_| Some(name.trim_end_matches('S').to_owned()))
    };
    let first = unit(false)?.unwrap_or_default();
    let last = unit(true)?.unwrap_or_else(|| first.clone());
    let span = UNITS.into_iter().find_map(|(ty, units)| {
        let index = |wanted: &str| units.iter().position(|(name, _)| *name == wanted);
        Some((ty, units.get(index(&first)?..=index(&last)?)?))
    });
    let (ty, units) = span.ok_or_else(|| {
        at.refuse(format_args!(
            "the interval unit {last} is not supported here; for milliseconds write INTERVAL '0.250' SECOND"
        ))
    })?;
    let digits = text.trim().trim_start_matches(['-', '+']);
    let parts: Vec<_> = digits.split([' ', ':', '-']).collect();
    let amount = |(part, (name, length)): (&&str, &(&str, i64))| match *name {
        "SECOND" => i64::try_from(decimal::parse(part, 18, 3).ok()??).ok(),
        _ => i64::from(part.parse::<u32>().ok()?).checked_mul(*length),
    };
    let total = parts.iter().zip(units).map(amount).try_fold(0i64, |total, amount| total.checked_add(amount?));
    let total = total
        .filter(|_| parts.len() == units.len())
        .ok_or_else(|| at.refuse(format_args!("{text:?} is not a valid interval in these units")))?;
    Ok((ty, if negated == text.trim().starts_with('-') { total } else { -total }))
}
