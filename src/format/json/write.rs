//! Writes JSON byte for byte as Flink does, because a key's bytes choose its partition.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{JsonOptions, NullKeys};
use crate::data::{ColumnView, Fault, Field, Type, decimal, number, temporal};

pub struct Writer {
    fields: Vec<Node>,
    options: JsonOptions,
}

struct Node {
    field: Field,
    /// `"name":`
    label: Vec<u8>,
    children: Vec<Node>,
}

fn nodes(fields: &[Field]) -> Vec<Node> {
    let node = |field: &Field| {
        let mut label = Vec::new();
        write_string(&mut label, &field.name, true);
        label.push(b':');
        Node { field: field.clone(), label, children: nodes(field.ty.children()) }
    };
    fields.iter().map(node).collect()
}

impl Writer {
    pub fn new(fields: &[Field], options: &JsonOptions) -> Self {
        Self { fields: nodes(fields), options: options.clone() }
    }

    pub fn write(&self, columns: &[ColumnView], row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        self.write_object(&self.fields, columns, row, out)
    }

    fn write_object(&self, nodes: &[Node], columns: &[ColumnView], row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        out.push(b'{');
        for (node, column) in nodes.iter().zip(columns) {
            if !(self.options.omit_null_fields && column.is_null(row)) {
                out.extend_from_slice(&node.label);
                self.write_value(node, column, row, out).map_err(|fault| fault.within(&node.field.name))?;
                out.push(b',');
            }
        }
        close(out, b'}');
        Ok(())
    }

    fn write_value(&self, node: &Node, column: &ColumnView, row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        let ty = &node.field.ty;
        match ty {
            _ if column.is_null(row) => out.extend_from_slice(b"null"),
            Type::Boolean => out.extend_from_slice(if column.bool(row) { b"true" } else { b"false" }),
            Type::Float | Type::Double => match column.float(row) {
                value if value.is_finite() => number::write_float(out, value, ty),
                value => quoted(out, |out| number::write_float(out, value, ty)),
            },
            Type::Decimal(_, scale) if self.options.plain_decimals => {
                decimal::write_plain(out, column.decimal(row), (*scale).into())
            }
            Type::Decimal(_, scale) => {
                let (value, scale) = decimal::strip_trailing_zeros(column.decimal(row), (*scale).into());
                decimal::write_scientific(out, value, scale);
            }
            Type::String => write_string(out, column.text(row), true),
            Type::Bytes => quoted(out, |out| out.extend_from_slice(STANDARD.encode(column.bytes(row)).as_bytes())),
            Type::Date => quoted(out, |out| temporal::write_date(out, column.int(row))),
            Type::Time => quoted(out, |out| temporal::write_time(out, (column.int(row) / 1000, 0), 0)),
            Type::Timestamp(precision) | Type::TimestampLtz(precision) => quoted(out, |out| {
                let separator = if self.options.iso_timestamps { b'T' } else { b' ' };
                temporal::write_timestamp(out, temporal::split(column.int(row), *precision), separator, 0);
                if matches!(ty, Type::TimestampLtz(_)) {
                    out.push(b'Z');
                }
            }),
            Type::Row(_) => self.write_object(&node.children, &column.children, row, out)?,
            Type::Array(_) => {
                out.push(b'[');
                for item in column.items(row) {
                    self.write_value(&node.children[0], &column.children[0], item, out)?;
                    out.push(b',');
                }
                close(out, b']');
            }
            Type::Map(_) => self.write_map(&node.children[0], column, row, out)?,
            _ => number::write_int(out, column.int(row)),
        }
        Ok(())
    }

    fn write_map(&self, entry: &Node, column: &ColumnView, row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        let (keys, values) = (&column.children[0].children[0], &column.children[0].children[1]);
        out.push(b'{');
        for item in column.items(row) {
            let key = match &self.options.null_keys {
                _ if !keys.is_null(item) => keys.text(item),
                NullKeys::Literal(literal) => literal,
                NullKeys::Drop => continue,
                NullKeys::Fail => return Err(Fault::new("a map key is NULL; see 'json.map-null-key.mode'")),
            };
            write_string(out, key, true);
            out.push(b':');
            self.write_value(&entry.children[1], values, item, out)?;
            out.push(b',');
        }
        close(out, b'}');
        Ok(())
    }
}

/// Ends an object or array, each of whose members was followed by a comma.
pub(super) fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

/// Jackson escapes characters beyond 16 bits, such as emoji, when it writes bytes but not text.
pub(super) fn write_string(out: &mut Vec<u8>, text: &str, escape_wide: bool) {
    let special = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (byte >= 0xf0);
    out.push(b'"');
    // No early exit, so that the scan is vectorised.
    if !text.bytes().fold(false, |found, byte| found | special(byte)) {
        out.extend_from_slice(text.as_bytes());
        return out.push(b'"');
    }
    for character in text.chars() {
        match character {
            '"' => out.extend_from_slice(b"\\\""),
            '\\' => out.extend_from_slice(b"\\\\"),
            '\u{8}' => out.extend_from_slice(b"\\b"),
            '\t' => out.extend_from_slice(b"\\t"),
            '\n' => out.extend_from_slice(b"\\n"),
            '\u{c}' => out.extend_from_slice(b"\\f"),
            '\r' => out.extend_from_slice(b"\\r"),
            _ if character < ' ' || (escape_wide && character.len_utf16() == 2) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    out.extend_from_slice(format!("\\u{unit:04X}").as_bytes());
                }
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out.push(b'"');
}
