//! Functions of text. Positions count characters, from 1.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::Digest;

use super::Takes::{Integer, Text};
use super::{Call, Function, MANY, Takes, function};
use crate::data::{Fault, Type};
use crate::expr::Scalar;
use crate::expr::coerce::convert;
use crate::expr::kernel::{Args, rowwise};

/// The longest text that a function may blow a short one up to.
const MAX_RESULT_BYTES: usize = 64 << 20;

pub const ALL: &[Function] = &[
    function(&["CONCAT"], 1..=MANY, concat),
    function(&["||"], 2..=2, |mut call| {
        for arg in &mut call.args {
            *arg = convert(arg, &Type::String)?;
        }
        concat(Call { name: "CONCAT", ..call })
    }),
    function(&["CONCAT_WS"], 2..=MANY, concat_separated),
    function(&["UPPER", "UPPERCASE"], 1..=1, |call| built(call, &[Text], |args| args.text(0).to_uppercase())),
    function(&["LOWER", "LOWERCASE"], 1..=1, |call| built(call, &[Text], |args| args.text(0).to_lowercase())),
    function(&["INITCAP"], 1..=1, |call| built(call, &[Text], |args| capitalise(args.text(0)))),
    function(&["REVERSE"], 1..=1, |call| built(call, &[Text], |args| args.text(0).chars().rev().collect())),
    function(&["CHAR_LENGTH", "CHARACTER_LENGTH"], 1..=1, |call| {
        count(call, &[Text], |args| args.text(0).chars().count())
    }),
    function(&["TRIM", "BTRIM"], 1..=2, |call| {
        part(call, &[Text], |args| Some(args.text(0).trim_matches(unwanted(args))))
    }),
    function(&["LTRIM"], 1..=2, |call| {
        part(call, &[Text], |args| Some(args.text(0).trim_start_matches(unwanted(args))))
    }),
    function(&["RTRIM"], 1..=2, |call| part(call, &[Text], |args| Some(args.text(0).trim_end_matches(unwanted(args))))),
    function(&["SUBSTRING", "SUBSTR"], 2..=3, |call| {
        part(call, &[Text, Integer], |args| substring(args.text(0), args.int(1), args.int_or(2, i64::MAX)))
    }),
    function(&["LEFT"], 2..=2, |call| part(call, &[Text, Integer], |args| Some(split(args.text(0), args.int(1)).0))),
    function(&["RIGHT"], 2..=2, |call| {
        part(call, &[Text, Integer], |args| Some(split(args.text(0), length(args.text(0)) - args.int(1).max(0)).1))
    }),
    function(&["SPLIT_INDEX"], 3..=3, |call| {
        part(call, &[Text, Text, Integer], |args| {
            match (args.text(0), args.text(1), usize::try_from(args.int(2)).ok()?) {
                ("", _, _) => None,
                (text, "", index) => text.split(char::is_whitespace).nth(index),
                (text, separator, index) => text.split(separator).nth(index),
            }
        })
    }),
    function(&["REPLACE"], 3..=3, |call| {
        call.taking(&[Text])?.strict(Type::String, |args, out| {
            if args.text(2).len() > args.text(1).len() {
                within_limit(args.text(0).matches(args.text(1)).count(), args.text(2).len())?;
            }
            out.push_bytes(args.text(0).replace(args.text(1), args.text(2)))
        })
    }),
    function(&["REPEAT"], 2..=2, |call| {
        call.taking(&[Text, Integer])?.strict(Type::String, |args, out| {
            out.push_bytes(args.text(0).repeat(within_limit(args.int(1).max(0) as usize, args.text(0).len())?))
        })
    }),
    function(&["LPAD"], 3..=3, |call| pad(call, true)),
    function(&["RPAD"], 3..=3, |call| pad(call, false)),
    function(&["LOCATE", "POSITION"], 2..=3, |call| {
        count(call, &[Text, Text, Integer], |args| locate(args.text(0), args.text(1), args.int_or(2, 1)))
    }),
    function(&["INSTR"], 2..=2, |call| count(call, &[Text], |args| locate(args.text(1), args.text(0), 1))),
    function(&["STARTSWITH"], 2..=2, |call| test(call, |args| args.text(0).starts_with(args.text(1)))),
    function(&["ENDSWITH"], 2..=2, |call| test(call, |args| args.text(0).ends_with(args.text(1)))),
    function(&["ASCII"], 1..=1, |call| {
        let first = |args: Args| args.bytes(0).first().map_or(0, |byte| *byte as i8);
        call.taking(&[Text])?.strict(Type::Int, move |args, out| Ok(out.push_int(first(args).into())))
    }),
    function(&["CHR"], 1..=1, |call| {
        built(
            call,
            &[Integer],
            |args| if args.int(0) < 0 { String::new() } else { char::from(args.int(0) as u8).into() },
        )
    }),
    function(&["MD5"], 1..=1, |call| built(call, &[Text], |args| hex::encode(md5::Md5::digest(args.bytes(0))))),
    function(&["SHA256"], 1..=1, |call| built(call, &[Text], |args| hex::encode(sha2::Sha256::digest(args.bytes(0))))),
    function(&["SHA512"], 1..=1, |call| built(call, &[Text], |args| hex::encode(sha2::Sha512::digest(args.bytes(0))))),
    function(&["TO_BASE64"], 1..=1, |call| built(call, &[Text], |args| STANDARD.encode(args.bytes(0)))),
    function(&["FROM_BASE64"], 1..=1, |call| {
        call.taking(&[Text])?.strict(Type::String, |args, out| {
            let bytes = STANDARD.decode(args.bytes(0)).map_err(|_| Fault::not_a(args.text(0), "Base64 text"))?;
            out.push_bytes(&*String::from_utf8_lossy(&bytes))
        })
    }),
];

/// A function that gives a part of an argument, or NULL.
fn part(call: Call, takes: &[Takes], body: for<'a> fn(Args<'a>) -> Option<&'a str>) -> Result<Scalar, Fault> {
    call.taking(takes)?.strict(Type::String, move |args, out| match body(args) {
        Some(text) => out.push_bytes(text),
        None => Ok(out.push_null()),
    })
}

fn built(call: Call, takes: &[Takes], body: fn(Args) -> String) -> Result<Scalar, Fault> {
    call.taking(takes)?.strict(Type::String, move |args, out| out.push_bytes(body(args)))
}

fn count(call: Call, takes: &[Takes], body: fn(Args) -> usize) -> Result<Scalar, Fault> {
    call.taking(takes)?.strict(Type::Int, move |args, out| Ok(out.push_int(body(args) as i64)))
}

fn test(call: Call, body: fn(Args) -> bool) -> Result<Scalar, Fault> {
    call.taking(&[Text])?.strict(Type::Boolean, move |args, out| Ok(out.push_bool(body(args))))
}

pub(super) fn within_limit(copies: usize, bytes_each: usize) -> Result<usize, Fault> {
    if copies.saturating_mul(bytes_each) > MAX_RESULT_BYTES {
        return Err(Fault::new("the result is longer than 64 MiB"));
    }
    Ok(copies)
}

fn concat(call: Call) -> Result<Scalar, Fault> {
    call.taking(&[Text])?.strict(Type::String, |args, out| {
        out.push_written(|out| (0..args.columns.len()).for_each(|arg| out.extend_from_slice(args.bytes(arg))))
    })
}

fn concat_separated(call: Call) -> Result<Scalar, Fault> {
    let call = call.taking(&[Text])?;
    rowwise(call.name, &call.args, Type::String, |args, out| {
        if args.is_null(0) {
            return Ok(out.push_null());
        }
        out.push_written(|out| {
            for (written, arg) in (1..args.columns.len()).filter(|&arg| !args.is_null(arg)).enumerate() {
                out.extend_from_slice(if written > 0 { args.bytes(0) } else { b"" });
                out.extend_from_slice(args.bytes(arg));
            }
        })
    })
}

fn unwanted(args: Args<'_>) -> impl Fn(char) -> bool {
    move |character| args.text_or(1, " ").contains(character)
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// Splits after so many characters.
fn split(text: &str, characters: i64) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters.max(0) as usize).map_or(text.len(), |(at, _)| at))
}

/// A negative position counts from the end.
fn substring(text: &str, position: i64, count: i64) -> Option<&str> {
    let skipped = if position < 0 { length(text) + position } else { (position - 1).max(0) };
    (count >= 0).then(|| if skipped < 0 { "" } else { split(split(text, skipped).1, count).0 })
}

fn locate(wanted: &str, text: &str, from: i64) -> usize {
    let (skipped, rest) = split(text, from.saturating_sub(1));
    match rest.find(wanted) {
        _ if wanted.is_empty() => 1,
        Some(at) => text[..skipped.len() + at].chars().count() + 1,
        None => 0,
    }
}

fn pad(call: Call, left: bool) -> Result<Scalar, Fault> {
    call.taking(&[Text, Integer, Text])?.strict(Type::String, move |args, out| {
        if args.int(1) < 0 || args.text(2).is_empty() {
            return Ok(out.push_null());
        }
        let kept = split(args.text(0), args.int(1)).0;
        let missing = within_limit((args.int(1) - length(kept)) as usize, 1)?;
        let padding: String = args.text(2).chars().cycle().take(missing).collect();
        out.push_bytes(if left { padding + kept } else { format!("{kept}{padding}") })
    })
}

fn capitalise(text: &str) -> String {
    let mut in_word = false;
    let convert = |character: char| match std::mem::replace(&mut in_word, character.is_ascii_alphanumeric()) {
        true => character.to_ascii_lowercase(),
        false => character.to_ascii_uppercase(),
    };
    text.chars().map(convert).collect()
}
