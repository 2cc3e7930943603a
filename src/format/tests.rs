//! Seeded random types and values, through each format and back.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;

use super::*;
use crate::data::Layout;

fn random_field(random: &mut Rng, name: &str, depth: u32) -> Field {
    let ty = match random.u8(..if depth == 0 { 13 } else { 16 }) {
        0 => Type::Boolean,
        1 => Type::TinyInt,
        2 => Type::Int,
        3 => Type::BigInt,
        4 => Type::Float,
        5 => Type::Double,
        6 => Type::Decimal(38, random.u8(..=38)),
        7 => Type::String,
        8 => Type::Bytes,
        9 => Type::Date,
        10 => Type::Time,
        11 => Type::Timestamp(random.u8(..=6)),
        12 => Type::TimestampLtz(random.u8(..=6)),
        13 => Type::Array(Box::new(random_field(random, "item", depth - 1))),
        14 => Type::map(
            Field { nullable: false, ..Field::new("key", Type::String) },
            random_field(random, "value", depth - 1),
        ),
        _ => Type::Row(random_fields(random, depth - 1)),
    };
    Field { name: name.into(), ty, nullable: random.u8(..4) > 0 }
}

fn random_fields(random: &mut Rng, depth: u32) -> Vec<Field> {
    (0..random.usize(1..6)).map(|index| random_field(random, &format!("f{index}"), depth)).collect()
}

fn push_random(random: &mut Rng, field: &Field, out: &mut ColumnBuilder) {
    let (ty, len) = (&field.ty, random.usize(..5));
    match ty.layout() {
        _ if field.nullable && random.u8(..5) == 0 => out.push_null(),
        Layout::Null => out.push_null(),
        Layout::Bool => out.push_bool(random.bool()),
        Layout::Int if *ty == Type::Time => out.push_int(random.i64(0..86_400) * 1000),
        Layout::Int => out.push_int(random.i64(ty.range()) >> random.u8(..64)),
        Layout::Float => out.push_float(
            Some(ty.rounded(f64::from_bits(random.u64(..)))).filter(|value| !value.is_nan()).unwrap_or(0.5),
        ),
        Layout::Decimal => out.push_decimal(Some(random.i128(1 - 10i128.pow(38)..10i128.pow(38)) >> random.u8(..128))),
        Layout::Bytes => out
            .push_bytes(
                (0..len)
                    .map(|_| if random.bool() { random.char(..'\u{80}') } else { random.char(..) })
                    .collect::<String>(),
            )
            .unwrap(),
        Layout::List => {
            // Another library would put a map's entries in an order of its own.
            let len = if matches!(ty, Type::Map(_)) { len.min(1) } else { len };
            (0..len).for_each(|_| {
                push_random(random, &Field { nullable: false, ..ty.children()[0].clone() }, &mut out.children[0])
            });
            out.push_nested();
        }
        Layout::Row => {
            ty.children().iter().zip(&mut out.children).for_each(|(child, out)| push_random(random, child, out));
            out.push_nested();
        }
    }
}

struct Sample {
    codec: Codec,
    columns: Vec<ArrayRef>,
    messages: Vec<Vec<u8>>,
}

const AVRO: Format = Format::Avro { legacy_timestamps: false };

fn sample(random: &mut Rng, format: &Format) -> Sample {
    const ROWS: usize = 8;
    let fields = random_fields(random, 2);
    let column = |field: &Field| {
        let mut builder = ColumnBuilder::new(&field.ty);
        (0..ROWS).for_each(|_| push_random(random, field, &mut builder));
        builder.finish().unwrap()
    };
    let columns: Vec<_> = fields.iter().map(column).collect();
    let codec = Codec::new(format, fields).unwrap();
    let encode = |row| {
        let mut message = Vec::new();
        codec.encoder().encode(&ColumnView::all(&columns), row, &mut message).map(|()| message).unwrap()
    };
    Sample { messages: (0..ROWS).map(encode).collect(), codec, columns }
}

#[test]
fn rows_survive_each_format_with_damaged_messages_between_them() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let json = JsonOptions {
            iso_timestamps: random.bool(),
            plain_decimals: random.bool(),
            omit_null_fields: random.bool(),
            ..JsonOptions::default()
        };
        let Sample { codec, columns, messages } =
            sample(&mut random, &if seed % 2 == 0 { Format::Json(json) } else { AVRO });
        let read: Vec<_> = columns.iter().map(|_| random.u8(..4) > 0).collect();
        let mut decoder = codec.decoder(|field| read[field]);
        for (row, message) in messages.iter().enumerate() {
            assert!(
                decoder.decode(&message[..random.usize(..message.len())]).is_err(),
                "seed {seed}: a cut-off message was read"
            );
            let mut damaged = message.clone();
            damaged[random.usize(..message.len())] = random.u8(..);
            if decoder.decode(&damaged).is_ok() {
                decoder.truncate(row);
            }
            decoder.decode(message).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        }
        for ((decoded, written), read) in decoder.finish().unwrap().iter().zip(&columns).zip(read) {
            assert_eq!(decoded.len(), messages.len(), "seed {seed}");
            assert!(!read || decoded == written, "seed {seed}: {decoded:?} is not {written:?}");
        }
    }
}

#[test]
fn apache_avro_reads_our_datums_and_writes_the_same_values_for_us() {
    for seed in 0..300 {
        let Sample { codec, columns, messages } = sample(&mut Rng::with_seed(seed), &AVRO);
        let schema = avro::derive_schema(&codec.fields, false).unwrap();
        let mut decoder = codec.decoder(|_| true);
        for message in messages {
            let mut rest = &message[..];
            let value = GenericDatumReader::builder(&schema).build().unwrap().read_value(&mut rest).unwrap();
            assert!(rest.is_empty(), "seed {seed}");
            decoder
                .decode(&GenericDatumWriter::builder(&schema).build().unwrap().write_value_to_vec(value).unwrap())
                .unwrap();
        }
        assert_eq!(decoder.finish().unwrap(), columns, "seed {seed}");
    }
}

#[test]
fn json_that_flink_would_change_in_silence_is_a_fault() {
    for (ty, value, reason) in [
        (Type::Int, "1.5", "not a valid INT"),
        (Type::TinyInt, "128", "out of range for TINYINT"),
        (Type::BigInt, "9223372036854775808", "not a valid BIGINT"),
        (Type::Float, "1e39", "not a valid FLOAT"),
        (Type::Decimal(3, 1), "100", "not a valid DECIMAL(3, 1)"),
        (Type::Boolean, "\"yes\"", "not a valid BOOLEAN"),
        (Type::Timestamp(3), "1700000000", "TO_TIMESTAMP_LTZ"),
        (Type::String, &"[".repeat(100_000), "malformed JSON"),
    ] {
        let mut decoder =
            Codec::new(&Format::Json(JsonOptions::default()), vec![Field::new("v", ty)]).unwrap().decoder(|_| true);
        let fault = decoder.decode(format!("{{\"v\":{value}}}").as_bytes()).unwrap_err().to_string();
        assert!(fault.contains("field `v`") && fault.contains(reason), "{fault}");
    }
}

#[test]
fn json_may_have_a_byte_order_mark_escaped_names_and_repeated_ones() {
    let mut decoder = Codec::new(&Format::Json(JsonOptions::default()), vec![Field::new("v", Type::BigInt)])
        .unwrap()
        .decoder(|_| true);
    for message in
        ["\u{feff}{\"v\":1}\r\n", r#"{"\u0076":2}"#, r#"{"v":0,"w":0,"v":3}"#, r#"{"w":0,"v":9223372036854775807}"#]
    {
        decoder.decode(message.as_bytes()).unwrap();
    }
    let columns = decoder.finish().unwrap();
    assert_eq!([0, 1, 2, 3].map(|row| ColumnView::of(&columns[0]).int(row)), [1, 2, 3, i64::MAX]);
}
