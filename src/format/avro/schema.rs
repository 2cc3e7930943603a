//! The Avro schema that Flink derives from a table's columns.

use apache_avro::Schema;
use serde_json::{Value, json};

use crate::data::{Fault, Field, Type};

const RECORD_NAME: &str = "org.apache.flink.avro.generated.record";

pub fn derive_schema(fields: &[Field], legacy_timestamps: bool) -> Result<Schema, Fault> {
    Schema::parse(record(fields, RECORD_NAME, legacy_timestamps)?).map_err(Fault::new)
}

fn record(fields: &[Field], name: &str, legacy: bool) -> Result<Value, Fault> {
    let describe = |field: &Field| {
        let ty = value(field, &format!("{name}_{}", field.name), legacy).map_err(|fault| fault.within(&field.name))?;
        Ok(json!({ "name": field.name, "type": ty }))
    };
    let fields = fields.iter().map(describe).collect::<Result<Vec<_>, Fault>>()?;
    Ok(json!({ "type": "record", "name": name, "fields": fields }))
}

fn value(field: &Field, name: &str, legacy: bool) -> Result<Value, Fault> {
    let logical = |base, name| json!({ "type": base, "logicalType": name });
    let schema = match (&field.ty, legacy) {
        (Type::Boolean, _) => json!("boolean"),
        (Type::TinyInt | Type::SmallInt | Type::Int, _) => json!("int"),
        (Type::BigInt, _) => json!("long"),
        (Type::Float, _) => json!("float"),
        (Type::Double, _) => json!("double"),
        (Type::String, _) => json!("string"),
        (Type::Bytes, _) => json!("bytes"),
        (Type::Decimal(precision, scale), _) => {
            json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
        }
        (Type::Date, _) => logical("int", "date"),
        (Type::Time, _) => logical("int", "time-millis"),
        (Type::Timestamp(0..=3), true) | (Type::TimestampLtz(0..=3), false) => logical("long", "timestamp-millis"),
        (Type::TimestampLtz(4..=6), false) => logical("long", "timestamp-micros"),
        (Type::Timestamp(0..=3), false) => logical("long", "local-timestamp-millis"),
        (Type::Timestamp(4..=6), false) => logical("long", "local-timestamp-micros"),
        (ty @ (Type::Timestamp(0..=6) | Type::TimestampLtz(0..=6)), true) => {
            return Err(Fault::new(format_args!("{ty} needs 'avro.timestamp_mapping.legacy' = 'false'")));
        }
        (Type::Array(item), _) => json!({ "type": "array", "items": value(item, name, legacy)? }),
        (Type::Map(entry), _) if entry.ty.children()[0].ty == Type::String => {
            json!({ "type": "map", "values": value(&entry.ty.children()[1], name, legacy)? })
        }
        (Type::Row(fields), _) => record(fields, name, legacy)?,
        (ty, _) => return Err(Fault::new(format_args!("Avro cannot carry {ty}"))),
    };
    Ok(if field.nullable { json!(["null", schema]) } else { schema })
}
