//! Flink's syntax for types.

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::Words;
use crate::data::decimal::MAX_PRECISION;
use crate::data::{Field, Type};
use crate::expr::Cast;
use crate::sql::refusal::Refusal;

const MAX_DEPTH: usize = 64;
/// `VARCHAR` of this length is `STRING`.
const UNLIMITED: u64 = i32::MAX as u64;
const LONGEST_PADDING: u64 = 65_535;

/// The type of a column, with its `NOT NULL`.
pub fn field(parser: &mut Parser, name: &str) -> Result<Field, Refusal> {
    TypeParser { parser, depth: 0, closed_early: false }.field(name).map(|(field, _)| field)
}

/// The type of a `CAST`, where a length counts.
pub fn cast(parser: &mut Parser, lenient: bool) -> Result<Cast, Refusal> {
    let (field, length) = TypeParser { parser, depth: 0, closed_early: false }.field("")?;
    let length = length.filter(|_| field.ty == Type::String);
    Ok(Cast {
        to: field.ty,
        length: length.map(|(length, _)| length),
        padded: length.is_some_and(|(_, padded)| padded),
        lenient,
    })
}

struct TypeParser<'p, 'a> {
    parser: &'p mut Parser<'a>,
    depth: usize,
    /// `>>` is one token, and closes two types.
    closed_early: bool,
}

/// Of text: its length, and whether it is padded to it.
type Length = Option<(usize, bool)>;

impl TypeParser<'_, '_> {
    fn field(&mut self, name: &str) -> Result<(Field, Length), Refusal> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.parser.at().refuse(format_args!("the type is nested more than {MAX_DEPTH} deep")));
        }
        let (ty, length) = self.base()?;
        let mut field = Field::new(name, ty);
        self.depth -= 1;
        for _ in 0..MAX_DEPTH {
            field.nullable = self.closed_early || self.parser.words("NULL") || !self.parser.words("NOT NULL");
            if self.closed_early || !self.parser.words("ARRAY") {
                break;
            }
            field = Field::new(name, Type::Array(Box::new(Field { name: "item".into(), ..field })));
        }
        Ok((field, length))
    }

    fn base(&mut self) -> Result<(Type, Length), Refusal> {
        let (at, name) = (self.parser.at(), self.parser.name()?.value.to_uppercase());
        if matches!(name.as_str(), "ARRAY" | "MAP" | "ROW") {
            return Ok((self.nested(&name)?, None));
        }
        let numbers = self.parser.numbers()?;
        let number = |index: usize, default: u64, range: std::ops::RangeInclusive<u64>| {
            let (value, (low, high)) = (numbers.get(index).copied().unwrap_or(default), (range.start(), range.end()));
            range
                .contains(&value)
                .then_some(value)
                .ok_or_else(|| at.refuse(format_args!("{name} takes {low} to {high} here, not {value}")))
        };
        let mut length = None;
        let ty = match (name.as_str(), numbers.len()) {
            ("BOOLEAN", 0) => Type::Boolean,
            ("TINYINT", 0) => Type::TinyInt,
            ("SMALLINT", 0) => Type::SmallInt,
            ("INT" | "INTEGER", 0) => Type::Int,
            ("BIGINT", 0) => Type::BigInt,
            ("FLOAT" | "REAL", 0) => Type::Float,
            ("DOUBLE", 0) => {
                self.parser.words("PRECISION");
                Type::Double
            }
            ("DECIMAL" | "DEC" | "NUMERIC", 0..=2) => {
                let precision = number(0, 10, 1..=MAX_PRECISION.into())?;
                Type::Decimal(precision as u8, number(1, 0, 0..=precision)? as u8)
            }
            ("STRING", 0) => Type::String,
            ("CHAR" | "CHARACTER", 0..=1) => {
                length = Some((number(0, 1, 1..=LONGEST_PADDING)? as usize, true));
                Type::String
            }
            ("VARCHAR", 0..=1) => {
                length = Some(number(0, UNLIMITED, 1..=UNLIMITED)?)
                    .filter(|&length| length < UNLIMITED)
                    .map(|length| (length as usize, false));
                Type::String
            }
            ("BYTES", 0) | ("BINARY" | "VARBINARY", 0..=1) => Type::Bytes,
            ("DATE", 0) => Type::Date,
            ("TIME", 0..=1) => {
                self.parser.words("WITHOUT TIME ZONE");
                number(0, 0, 0..=9).map(|_| Type::Time)?
            }
            ("TIMESTAMP_LTZ", 0..=1) => Type::TimestampLtz(number(0, 6, 0..=9)? as u8),
            ("TIMESTAMP", 0..=1) if self.parser.words("WITH LOCAL TIME ZONE") => {
                Type::TimestampLtz(number(0, 6, 0..=9)? as u8)
            }
            ("TIMESTAMP", _) if self.parser.words("WITH TIME ZONE") => {
                return Err(at.unsupported("the type TIMESTAMP WITH TIME ZONE"));
            }
            ("TIMESTAMP", 0..=1) => {
                self.parser.words("WITHOUT TIME ZONE");
                Type::Timestamp(number(0, 6, 0..=9)? as u8)
            }
            (_, 0) => return Err(at.unsupported(format_args!("the type {name}"))),
            _ => return Err(at.unsupported(format_args!("the type {name} with these parameters"))),
        };
        Ok((ty, length))
    }

    fn nested(&mut self, kind: &str) -> Result<Type, Refusal> {
        let in_parentheses = kind == "ROW" && self.parser.consume_token(&Token::LParen);
        if !in_parentheses {
            self.parser.expect(&Token::Lt)?;
        }
        let ty = match kind {
            "ARRAY" => Type::Array(Box::new(self.field("item")?.0)),
            "MAP" => {
                let key = self.field("key")?.0;
                self.parser.expect(&Token::Comma)?;
                Type::map(key, self.field("value")?.0)
            }
            _ => Type::Row(self.row_fields()?),
        };
        if in_parentheses {
            self.parser.expect(&Token::RParen)?;
        } else if !std::mem::take(&mut self.closed_early) && !self.parser.consume_token(&Token::Gt) {
            self.closed_early = self.depth > 1 && self.parser.consume_token(&Token::ShiftRight);
            if !self.closed_early {
                self.parser.expect(&Token::Gt)?;
            }
        }
        Ok(ty)
    }

    fn row_fields(&mut self) -> Result<Vec<Field>, Refusal> {
        let mut fields: Vec<Field> = Vec::new();
        loop {
            let (at, name) = (self.parser.at(), self.parser.name()?.value);
            if fields.iter().any(|field| field.name == name) {
                return Err(at.refuse(format_args!("the field `{name}` is declared twice")));
            }
            fields.push(self.field(&name)?.0);
            if !self.closed_early && matches!(self.parser.peek_token_ref().token, Token::SingleQuotedString(_)) {
                self.parser.string("the comment")?;
            }
            if self.closed_early || !self.parser.consume_token(&Token::Comma) {
                return Ok(fields);
            }
        }
    }
}
