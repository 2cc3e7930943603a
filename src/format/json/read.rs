//! Reads JSON straight into columns, passing over the fields that the query does not use.

use std::collections::HashMap;
use std::mem::take;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiter::{Jiter, JiterError, NumberInt, Peek};

use super::JsonOptions;
use super::write::{close, write_string};
use crate::data::{ColumnBuilder, Fault, Field, Type, decimal, number, temporal};
use crate::format::null_in_not_null;

impl From<JiterError> for Fault {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self::new(format_args!("malformed JSON: {error}"))
    }
}

pub struct Reader {
    root: Node,
    options: JsonOptions,
    /// The parser's scratch space for escaped text, kept from message to message.
    tape: Vec<u8>,
}

/// A field, with what is needed to find its children by name.
struct Node {
    field: Field,
    children: Vec<Node>,
    /// The children whose values are read. The others' columns are left empty.
    wanted: Vec<usize>,
    by_name: HashMap<Box<str>, usize, foldhash::fast::RandomState>,
    /// The names in the last object, in order, and the wanted child that each was. Producers keep
    /// to one order, so one comparison usually replaces a lookup.
    last_order: Vec<(String, Option<usize>)>,
}

impl Reader {
    pub fn new(fields: &[Field], options: &JsonOptions) -> Self {
        let root = Node::new(&Field::new("", Type::Row(fields.to_vec())), options);
        Self { root, options: options.clone(), tape: Vec::new() }
    }

    /// A message is one object or, as in Flink, an array of them.
    #[inline]
    pub fn read(&mut self, message: &[u8], rows: &mut ColumnBuilder) -> Result<(), Fault> {
        let message = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message);
        // The parser does not look inside the text that it skips.
        if !message.is_ascii() && simdutf8::basic::from_utf8(message).is_err() {
            return Err(Fault::new("the message is not valid UTF-8"));
        }
        let mut json = Jiter::with_tape(message, take(&mut self.tape));
        match json.peek()? {
            Peek::Array => {
                let mut next = json.known_array()?;
                while let Some(peek) = next {
                    self.root.read_object(&mut json, peek, rows, &self.options)?;
                    next = json.array_step()?;
                }
            }
            peek => self.root.read_object(&mut json, peek, rows, &self.options)?,
        }
        json.finish()?;
        self.tape = json.into_tape();
        Ok(())
    }
}

impl Node {
    const LONGEST_ORDER: usize = 1024;
    const LONGEST_NAME: usize = 256;

    fn new(field: &Field, options: &JsonOptions) -> Self {
        let fields = field.ty.children();
        let wanted: Vec<_> = (0..fields.len())
            .filter(|&child| fields[child].ty != Type::Null || options.fail_on_missing_field)
            .collect();
        Self {
            field: field.clone(),
            children: fields.iter().map(|child| Self::new(child, options)).collect(),
            by_name: wanted.iter().map(|&child| (fields[child].name.as_str().into(), child)).collect(),
            wanted,
            last_order: Vec::new(),
        }
    }

    #[inline]
    fn find(&mut self, position: usize, name: &str) -> Option<usize> {
        match self.last_order.get(position) {
            Some((known, child)) if same(known.as_bytes(), name.as_bytes()) => *child,
            _ => self.look_up(position, name),
        }
    }

    fn look_up(&mut self, position: usize, name: &str) -> Option<usize> {
        let child = self.by_name.get(name).copied();
        if position < Self::LONGEST_ORDER && name.len() <= Self::LONGEST_NAME {
            match self.last_order.get_mut(position) {
                Some(entry) => {
                    name.clone_into(&mut entry.0);
                    entry.1 = child;
                }
                None => self.last_order.push((name.to_owned(), child)),
            }
        }
        child
    }

    #[inline]
    fn read_object(
        &mut self,
        json: &mut Jiter,
        peek: Peek,
        out: &mut ColumnBuilder,
        options: &JsonOptions,
    ) -> Result<(), Fault> {
        if peek != Peek::Object {
            return Err(mismatch(json, peek, "JSON object"));
        }
        let row = out.len();
        let mut position = 0;
        let mut key = json.known_object()?;
        while let Some(name) = key {
            match self.find(position, name) {
                Some(index) => {
                    let (child, column) = (&mut self.children[index], &mut out.children[index]);
                    if column.len() > row {
                        // Of a repeated name, the last value counts.
                        column.truncate(row);
                    }
                    let peek = json.peek()?;
                    child.read(json, peek, column, options).map_err(|fault| fault.within(&child.field.name))?;
                }
                None => json.next_skip()?,
            }
            position += 1;
            key = json.next_key()?;
        }
        for &index in &self.wanted {
            let (child, column) = (&self.children[index], &mut out.children[index]);
            if column.len() == row {
                if options.fail_on_missing_field || !child.field.nullable {
                    return Err(Fault::new("it is missing").within(&child.field.name));
                }
                column.push_null();
            }
        }
        out.push_nested();
        Ok(())
    }

    #[inline]
    fn read(
        &mut self,
        json: &mut Jiter,
        peek: Peek,
        out: &mut ColumnBuilder,
        options: &JsonOptions,
    ) -> Result<(), Fault> {
        if options.ignore_parse_errors && self.field.nullable {
            let (start, row) = (json.clone(), out.len());
            if self.convert(json, peek, out, options).is_err() {
                *json = start;
                json.known_skip(peek)?;
                out.truncate(row);
                out.push_null();
            }
            return Ok(());
        }
        self.convert(json, peek, out, options)
    }

    #[inline]
    fn convert(
        &mut self,
        json: &mut Jiter,
        peek: Peek,
        out: &mut ColumnBuilder,
        options: &JsonOptions,
    ) -> Result<(), Fault> {
        let ty = &self.field.ty;
        match ty {
            _ if peek == Peek::Null => {
                json.known_null()?;
                if !self.field.nullable {
                    return Err(null_in_not_null());
                }
                out.push_null();
            }
            Type::TinyInt | Type::SmallInt | Type::Int | Type::BigInt => {
                let value = match json.known_int(peek) {
                    Ok(NumberInt::Int(value)) => value,
                    Err(_) => unusual_integer(json, peek, ty)?,
                };
                out.push_int(ty.checked(value)?);
            }
            Type::String if peek == Peek::String => out.push_bytes(json.known_str()?)?,
            Type::Timestamp(precision) | Type::TimestampLtz(precision) if peek == Peek::String => {
                out.push_int(temporal::parse_timestamp(json.known_str()?, *precision)?);
            }
            Type::Row(_) | Type::Array(_) | Type::Map(_) => self.convert_nested(json, peek, out, options)?,
            _ => convert_rare(ty, json, peek, out)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn convert_nested(
        &mut self,
        json: &mut Jiter,
        peek: Peek,
        out: &mut ColumnBuilder,
        options: &JsonOptions,
    ) -> Result<(), Fault> {
        match (&self.field.ty, peek) {
            (Type::Row(_), _) => return self.read_object(json, peek, out, options),
            (Type::Array(_), Peek::Array) => {
                let mut next = json.known_array()?;
                while let Some(peek) = next {
                    self.children[0].read(json, peek, &mut out.children[0], options)?;
                    next = json.array_step()?;
                }
            }
            (Type::Map(_), Peek::Object) => {
                let entries = &mut out.children[0];
                let mut key = json.known_object()?;
                while let Some(name) = key {
                    entries.children[0].push_bytes(name)?;
                    let peek = json.peek()?;
                    self.children[0].children[1].read(json, peek, &mut entries.children[1], options)?;
                    entries.push_nested();
                    key = json.next_key()?;
                }
            }
            (ty, _) => return Err(mismatch(json, peek, ty)),
        }
        out.push_nested();
        Ok(())
    }
}

/// Names are short, and for them this is quicker than a call to `memcmp`.
#[inline]
fn same(left: &[u8], right: &[u8]) -> bool {
    fn ends_match<const LEN: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<LEN>() == right.first_chunk() && left.last_chunk::<LEN>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            2..4 => ends_match::<2>(left, right),
            4..8 => ends_match::<4>(left, right),
            8..=16 => ends_match::<8>(left, right),
            _ => left == right,
        }
}

/// A string's content, or any other value as it was written.
fn text_of<'a>(json: &'a mut Jiter, peek: Peek) -> Result<&'a str, Fault> {
    if peek == Peek::String {
        return Ok(json.known_str()?);
    }
    let start = json.current_index();
    json.known_skip(peek)?;
    str::from_utf8(json.slice_to_current(start)).map_err(Fault::new)
}

#[cold]
fn mismatch(json: &mut Jiter, peek: Peek, wanted: impl std::fmt::Display) -> Fault {
    text_of(json, peek).map_or_else(|fault| fault, |text| Fault::not_a(text, wanted))
}

/// An integer in quotes, or written like `2.0` or `1e3`. A fraction or an overflow is a fault,
/// where Flink would change the value in silence.
#[cold]
fn unusual_integer(json: &mut Jiter, peek: Peek, ty: &Type) -> Result<i64, Fault> {
    const SCALE: u8 = 19;
    let text = text_of(json, peek)?;
    let scaled = decimal::parse(text, decimal::MAX_PRECISION, SCALE).ok().flatten();
    let one = 10i128.pow(SCALE.into());
    (scaled.filter(|scaled| scaled % one == 0))
        .and_then(|scaled| i64::try_from(scaled / one).ok())
        .ok_or_else(|| Fault::not_a(text, ty))
}

fn convert_rare(ty: &Type, json: &mut Jiter, peek: Peek, out: &mut ColumnBuilder) -> Result<(), Fault> {
    let text = text_of(json, peek)?;
    match ty {
        Type::Null => out.push_null(),
        Type::Boolean if text.trim().eq_ignore_ascii_case("true") => out.push_bool(true),
        Type::Boolean if text.trim().eq_ignore_ascii_case("false") => out.push_bool(false),
        Type::Float | Type::Double => out.push_float(number::parse_float(text, ty)?),
        Type::Decimal(precision, scale) => match decimal::parse(text, *precision, *scale)? {
            None => return Err(Fault::not_a(text, ty)),
            value => out.push_decimal(value),
        },
        Type::String if matches!(peek, Peek::Object | Peek::Array) => {
            let mut tree = Jiter::new(text.as_bytes());
            let mut compact = Vec::with_capacity(text.len());
            write_compact(&mut tree, peek, &mut compact)?;
            out.push_bytes(compact)?;
        }
        Type::String => out.push_bytes(text)?,
        Type::Bytes if peek == Peek::String => {
            out.push_bytes(STANDARD.decode(text).map_err(|_| Fault::not_a(text, "Base64 text"))?)?;
        }
        Type::Date => out.push_int(temporal::parse_date(text)?),
        Type::Time => out.push_int(temporal::parse_time(text)?),
        Type::Timestamp(_) | Type::TimestampLtz(_) if peek.is_num() => {
            return Err(Fault::not_a(
                text,
                "timestamp: its unit is unknown, so declare the field BIGINT and convert it with TO_TIMESTAMP_LTZ",
            ));
        }
        _ => return Err(Fault::not_a(text, ty)),
    }
    Ok(())
}

/// Writes an object or array again without white space, which is what a STRING column holds of it.
/// The parser has already skipped over it once, so its depth is within the parser's limit.
fn write_compact(json: &mut Jiter, peek: Peek, out: &mut Vec<u8>) -> Result<(), Fault> {
    match peek {
        Peek::String => write_string(out, json.known_str()?, false),
        Peek::Object => {
            out.push(b'{');
            let mut key = json.known_object()?;
            while let Some(name) = key {
                write_string(out, name, false);
                out.push(b':');
                let peek = json.peek()?;
                write_compact(json, peek, out)?;
                out.push(b',');
                key = json.next_key()?;
            }
            close(out, b'}');
        }
        Peek::Array => {
            out.push(b'[');
            let mut next = json.known_array()?;
            while let Some(peek) = next {
                write_compact(json, peek, out)?;
                out.push(b',');
                next = json.array_step()?;
            }
            close(out, b']');
        }
        _ => match text_of(json, peek)? {
            fraction if peek.is_num() && fraction.contains(['.', 'e', 'E']) => {
                number::write_float(out, number::parse_float(fraction, &Type::Double)?, &Type::Double);
            }
            other => out.extend_from_slice(other.as_bytes()),
        },
    }
    Ok(())
}
