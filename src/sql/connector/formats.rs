//! Which columns make up a message's key and its value, and in which formats.

use sqlparser::ast::Ident;

use super::options::{self, Options};
use crate::data::Field;
use crate::format::{Codec, Format, JsonOptions, NullKeys};
use crate::sql::parse::TableOption;
use crate::sql::refusal::Refusal;

pub struct Message {
    /// A format, and the physical columns that it carries.
    pub key: Option<(Codec, Vec<usize>)>,
    pub value: (Codec, Vec<usize>),
    /// Every option that these formats take.
    pub option_names: Vec<String>,
}

impl Message {
    pub fn new(options: &Options, columns: &[Field], primary_key: &[Ident]) -> Result<Self, Refusal> {
        let value_format = match (options.get("format"), options.get("value.format")) {
            (Some(_), Some(second)) => {
                return Err(second.at.refuse("give either 'format' or 'value.format', not both"));
            }
            (Some(format), None) | (None, Some(format)) => format,
            (None, None) => {
                return Err(options.missing(if primary_key.is_empty() { "format" } else { "value.format" }));
            }
        };
        let key_names = match options.get("key.fields") {
            Some(fields) if !primary_key.is_empty() => {
                return Err(fields.at.refuse("the PRIMARY KEY is the key, so 'key.fields' cannot be given"));
            }
            None if options.get("key.format").is_none() || !primary_key.is_empty() => {
                primary_key.iter().map(|name| name.value.clone()).collect()
            }
            _ => options::list(&options.require("key.fields")?.value),
        };
        let except_key = options.choice("value.fields-include", &["ALL", "EXCEPT_KEY"])? == Some("EXCEPT_KEY");
        let prefix = options.get("key.fields-prefix");
        if let Some(prefix) = prefix.filter(|prefix| !except_key && !prefix.value.is_empty()) {
            return Err(prefix.at.refuse("'key.fields-prefix' needs 'value.fields-include' = 'EXCEPT_KEY'"));
        }
        let prefix = prefix.map_or("", |prefix| prefix.value.as_str());

        let mut option_names = Vec::new();
        let mut key = None;
        if !key_names.is_empty() {
            let format = options.require("key.format")?;
            let (mut indexes, mut fields) = (Vec::new(), Vec::new());
            for name in &key_names {
                let found = columns.iter().position(|column| column.name == *name).zip(name.strip_prefix(prefix));
                let at = options.get("key.fields").map_or(format.at, |fields| fields.at);
                let (index, bare) = found.ok_or_else(|| {
                    at.refuse(format_args!("the key field `{name}` is not a physical column, or lacks the prefix"))
                })?;
                indexes.push(index);
                fields.push(Field { name: bare.into(), ..columns[index].clone() });
            }
            key = Some((codec(options, format, fields, &mut option_names)?, indexes));
        }
        let indexes: Vec<_> =
            (0..columns.len()).filter(|&index| !except_key || !key_names.contains(&columns[index].name)).collect();
        let fields = indexes.iter().map(|&index| columns[index].clone()).collect();
        Ok(Self { key, value: (codec(options, value_format, fields, &mut option_names)?, indexes), option_names })
    }
}

/// `'key.format' = 'json'` has the options `key.json.*`. Their names are added to `option_names`.
fn codec(
    options: &Options,
    format: &TableOption,
    fields: Vec<Field>,
    option_names: &mut Vec<String>,
) -> Result<Codec, Refusal> {
    let prefix = format!("{}{}", format.key.trim_end_matches("format"), format.value);
    let mut name = |option: &str| {
        let name = format!("{prefix}.{option}");
        option_names.push(name.clone());
        name
    };
    let chosen = match format.value.as_str() {
        "json" => {
            name("decode.json-parser.enabled");
            let literal = options.get(&name("map-null-key.literal")).map_or("null", |literal| &literal.value);
            let json = JsonOptions {
                fail_on_missing_field: options.flag(&name("fail-on-missing-field"), false)?,
                ignore_parse_errors: options.flag(&name("ignore-parse-errors"), false)?,
                iso_timestamps: options.choice(&name("timestamp-format.standard"), &["SQL", "ISO-8601"])?
                    == Some("ISO-8601"),
                plain_decimals: options.flag(&name("encode.decimal-as-plain-number"), false)?,
                omit_null_fields: options.flag(&name("encode.ignore-null-fields"), false)?,
                null_keys: match options.choice(&name("map-null-key.mode"), &["FAIL", "DROP", "LITERAL"])? {
                    Some("DROP") => NullKeys::Drop,
                    Some("LITERAL") => NullKeys::Literal(literal.into()),
                    _ => NullKeys::Fail,
                },
            };
            if json.fail_on_missing_field && json.ignore_parse_errors {
                return Err(format.at.refuse("'fail-on-missing-field' and 'ignore-parse-errors' cannot both be true"));
            }
            Format::Json(json)
        }
        "avro" => {
            // A codec compresses files, and means nothing for a single record.
            name("codec");
            options.choice(&name("encoding"), &["binary"])?;
            Format::Avro { legacy_timestamps: options.flag(&name("timestamp_mapping.legacy"), true)? }
        }
        other => {
            return Err(format.at.refuse(format_args!("the format '{other}' is not supported: use 'json' or 'avro'")));
        }
    };
    Codec::new(&chosen, fields).map_err(|fault| format.at.refuse(fault))
}
