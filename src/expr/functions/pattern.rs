//! `LIKE` and regular expressions. A pattern is compiled once, when the script is planned.

use regex::{NoExpand, Regex};

use super::Takes::{Integer, Text};
use super::text::within_limit;
use super::{Call, Function, function};
use crate::data::{Fault, Type};
use crate::expr::Scalar;

pub const ALL: &[Function] = &[
    function(&["LIKE"], 2..=3, |call| {
        let escape = if call.args.len() == 3 { Some(single_character(call.constant_text(2)?)?) } else { None };
        matches(like(call.constant_text(1)?, escape)?, call)
    }),
    function(&["REGEXP"], 2..=2, |call| matches(java_regex(call.constant_text(1)?)?, call)),
    function(&["REGEXP_EXTRACT"], 2..=3, extract),
    function(&["REGEXP_REPLACE"], 3..=3, |call| {
        let regex = java_regex(call.constant_text(1)?)?;
        call.taking(&[Text])?.strict(Type::String, move |args, out| {
            within_limit(args.text(0).len(), args.text(2).len())
                .or_else(|_| within_limit(regex.find_iter(args.text(0)).count(), args.text(2).len()))?;
            out.push_bytes(&*regex.replace_all(args.text(0), NoExpand(args.text(2))))
        })
    }),
];

fn matches(regex: Regex, call: Call) -> Result<Scalar, Fault> {
    call.taking(&[Text])?.strict(Type::Boolean, move |args, out| Ok(out.push_bool(regex.is_match(args.text(0)))))
}

fn extract(call: Call) -> Result<Scalar, Fault> {
    let regex = java_regex(call.constant_text(1)?)?;
    call.taking(&[Text, Text, Integer])?.strict(Type::String, move |args, out| {
        let group = usize::try_from(args.int_or(2, 0)).ok();
        match group.and_then(|group| regex.captures(args.text(0))?.get(group)) {
            Some(found) => out.push_bytes(found.as_str()),
            None => Ok(out.push_null()),
        }
    })
}

fn single_character(text: &str) -> Result<char, Fault> {
    text.parse().map_err(|_| Fault::new("ESCAPE takes exactly one character"))
}

fn compile(regex: &str) -> Result<Regex, Fault> {
    Regex::new(regex).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Fault::new(format_args!("the regular expression is not supported: {cause}"))
    })
}

fn like(pattern: &str, escape: Option<char>) -> Result<Regex, Fault> {
    let mut regex = String::from("(?s)^");
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let literal = match character {
            _ if Some(character) == escape => (characters.next())
                .filter(|next| matches!(next, '%' | '_') || Some(*next) == escape)
                .ok_or_else(|| Fault::new("in LIKE, the escape character must precede %, _ or itself"))?,
            '%' | '_' => {
                regex.push_str(if character == '%' { ".*" } else { "." });
                continue;
            }
            _ => character,
        };
        regex.push_str(&regex::escape(literal.encode_utf8(&mut [0; 4])));
    }
    compile(&(regex + "$"))
}

/// Respells what the two dialects read differently. Above all, Java's classes are ASCII.
fn java_regex(pattern: &str) -> Result<Regex, Fault> {
    let mut regex = String::new();
    let mut characters = pattern.chars().peekable();
    let mut class_depth = 0u32;
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('d') => regex.push_str("[[:digit:]]"),
                Some('D') => regex.push_str("[[:^digit:]]"),
                Some('w') => regex.push_str("[[:word:]]"),
                Some('W') => regex.push_str("[[:^word:]]"),
                Some('s') => regex.push_str("[[:space:]]"),
                Some('S') => regex.push_str("[[:^space:]]"),
                Some(bracket @ ('<' | '>')) => regex.push(bracket),
                other => regex.extend(std::iter::once('\\').chain(other)),
            },
            '.' if class_depth == 0 && !pattern.contains("(?s") => regex.push_str("[^\n\r\u{85}\u{2028}\u{2029}]"),
            '*' | '+' | '?' | '}' if class_depth == 0 && characters.peek() == Some(&'+') && !regex.contains("\\p{") => {
                return Err(Fault::new("the regular expression is not supported: it has a possessive quantifier"));
            }
            _ => {
                class_depth = (class_depth + u32::from(character == '[')).saturating_sub((character == ']').into());
                regex.push(character);
            }
        }
    }
    compile(&regex)
}
