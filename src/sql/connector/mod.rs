//! From a table's options to a Kafka source or sink. The options have Flink's names and meanings.

mod formats;
mod options;

use std::collections::BTreeMap;
use std::time::Duration;

pub use options::duration;

use self::formats::Message;
use self::options::Options;
use super::parse::{ColumnKind, TableDefinition};
use super::refusal::{At, Refusal};
use crate::data::Field;
use crate::kafka::source::{Column, Metadata, OffsetSpec, SourceTable};
use crate::kafka::{Connection, Partitioner, SinkTable, is_topic_name};

const DEFAULT_DISCOVERY: Duration = Duration::from_secs(1);

/// What reading and writing a table have in common.
struct Table<'a> {
    options: Options<'a>,
    is_upsert: bool,
    topics: Vec<String>,
    connection: Connection,
    physical: Vec<Field>,
    message: Message,
}

impl<'a> Table<'a> {
    fn new(definition: &'a TableDefinition) -> Result<Self, Refusal> {
        let options = Options::new(definition);
        let connector = options.require("connector")?;
        let is_upsert = match connector.value.as_str() {
            "kafka" => false,
            "upsert-kafka" => true,
            other => {
                return Err(connector
                    .at
                    .refuse(format_args!("the connector '{other}' is not supported: use 'kafka' or 'upsert-kafka'")));
            }
        };
        if is_upsert == definition.primary_key.is_empty() {
            let rule = if is_upsert {
                "an 'upsert-kafka' table needs a PRIMARY KEY"
            } else {
                "a 'kafka' table cannot have a PRIMARY KEY: use 'upsert-kafka'"
            };
            return Err(connector.at.refuse(rule));
        }
        let physical = definition
            .columns
            .iter()
            .filter_map(|(_, kind)| if let ColumnKind::Physical(field) = kind { Some(field.clone()) } else { None });
        let physical: Vec<_> = physical.collect();
        let message = Message::new(&options, &physical, &definition.primary_key)?;
        options.refuse_unknown(&message.option_names)?;

        let topic = options.require("topic")?;
        let mut topics = options::list(&topic.value);
        topics.sort();
        topics.dedup();
        if topics.is_empty() || !topics.iter().all(|name| is_topic_name(name)) {
            return Err(topic
                .at
                .refuse(format_args!("{:?} is not a topic's name, or several separated by `;`", topic.value)));
        }
        let mut connection = Connection::default();
        for option in &definition.options {
            if let Some(property) = option.key.strip_prefix("properties.") {
                let refuse =
                    |why| option.at.refuse(format_args!("the option '{}' cannot be honoured: {why}", option.key));
                connection.set(property, &option.value).map_err(refuse)?;
            }
        }
        if connection.servers().trim().is_empty() {
            return Err(options.missing("properties.bootstrap.servers"));
        }
        Ok(Self { options, is_upsert, topics, connection, physical, message })
    }

    /// `scan.startup.*` or `scan.bounded.*`.
    fn offsets(&self, stage: &str, modes: &[&'static str]) -> Result<Option<OffsetSpec>, Refusal> {
        let name = format!("scan.{stage}.mode");
        let by_group = stage == "startup" && self.connection.group_id.is_some();
        Ok(Some(match self.options.choice(&name, modes)?.or(by_group.then_some("group-offsets")) {
            Some("earliest-offset") => OffsetSpec::Earliest,
            Some("latest-offset") => OffsetSpec::Latest,
            Some("group-offsets") => self.options.require("properties.group.id").map(|_| OffsetSpec::GroupOffsets)?,
            Some("timestamp") => {
                let time = self.options.require(&format!("scan.{stage}.timestamp-millis"))?;
                OffsetSpec::Timestamp(options::parse(time, "milliseconds since 1970", |text| {
                    text.parse().ok().filter(|ms| *ms >= 0)
                })?)
            }
            Some("specific-offsets") => {
                let given = self.options.require(&format!("scan.{stage}.specific-offsets"))?;
                if self.topics.len() > 1 {
                    return Err(given.at.refuse("specific offsets can be given for only one topic"));
                }
                OffsetSpec::Specific(options::parse(
                    given,
                    "like 'partition:0,offset:42;partition:1,offset:300'",
                    specific_offsets,
                )?)
            }
            _ => return Ok(None),
        }))
    }
}

fn specific_offsets(text: &str) -> Option<BTreeMap<i32, i64>> {
    let pair = |pair: &String| {
        let (partition, offset) = pair.split_once(',')?;
        let (partition, offset) =
            (partition.trim().strip_prefix("partition:")?, offset.trim().strip_prefix("offset:")?);
        Some((partition.trim().parse().ok()?, offset.trim().parse().ok()?))
            .filter(|&(partition, offset)| partition >= 0 && offset >= 0)
    };
    options::list(text).iter().map(pair).collect()
}

/// The source without its computed columns and event time, and its idle timeout.
pub fn source(definition: &TableDefinition) -> Result<(SourceTable, Option<Duration>), Refusal> {
    let table = Table::new(definition)?;
    if table.is_upsert {
        return Err(table.options.require("connector")?.at.unsupported("reading an 'upsert-kafka' table"));
    }
    let Message { key, value: (value, value_columns), .. } = &table.message;
    let mut physical = 0..;
    let mut columns = Vec::new();
    for (name, kind) in &definition.columns {
        columns.push(match kind {
            ColumnKind::Computed(_) => continue,
            ColumnKind::Metadata { key, .. } => match Metadata::ALL.into_iter().find(|(known, _)| known == key) {
                Some((_, metadata)) => Some(Column::Metadata(metadata)),
                None => return Err(At::from(name.span).unsupported(format_args!("the metadata '{key}'"))),
            },
            // As in Flink, a column that is in both the key and the value is read from the value.
            ColumnKind::Physical(_) => physical.next().and_then(|index| {
                let field = |columns: &[usize]| columns.iter().position(|column| *column == index);
                field(value_columns).map(Column::Value).or_else(|| field(&key.as_ref()?.1).map(Column::Key))
            }),
        });
    }
    let modes = ["latest-offset", "group-offsets", "timestamp", "specific-offsets"];
    let discovery =
        table.options.get("scan.topic-partition-discovery.interval").map_or(Ok(Some(DEFAULT_DISCOVERY)), duration)?;
    let source = SourceTable {
        name: definition.name.value.clone(),
        start: table.offsets("startup", &[&["earliest-offset"], &modes[..]].concat())?.unwrap_or(OffsetSpec::Earliest),
        end: table.offsets("bounded", &[&["unbounded"], &modes[..]].concat())?,
        discovery,
        key: key.as_ref().map(|(codec, _)| codec.clone()),
        value: value.clone(),
        columns,
        projections: Default::default(),
        event_time: None,
        topics: table.topics,
        connection: table.connection,
    };
    Ok((source, table.options.get("scan.watermark.idle-timeout").map_or(Ok(None), duration)?))
}

/// The sink, and whether it takes updates.
pub fn sink(definition: &TableDefinition) -> Result<(SinkTable, bool), Refusal> {
    let Table { options, is_upsert, topics, connection, physical, message } = Table::new(definition)?;
    if let Some((name, _)) =
        definition.columns.iter().find(|(_, kind)| matches!(kind, ColumnKind::Metadata { is_virtual: false, .. }))
    {
        return Err(At::from(name.span)
            .refuse(format_args!("writing metadata is not supported: declare `{}` VIRTUAL", name.value)));
    }
    let Ok([topic]) = <[_; 1]>::try_from(topics) else {
        return Err(options.require("topic")?.at.refuse("a sink writes to exactly one topic"));
    };
    // Whatever is asked for, the job's own guarantee is at least as strong.
    options.choice("sink.delivery-guarantee", &["exactly-once", "at-least-once", "none"])?;
    let partitioner = match options
        .choice("sink.partitioner", if is_upsert { &["default"] } else { &["default", "round-robin", "fixed"] })?
    {
        Some("fixed") => Partitioner::Fixed,
        _ => Partitioner::Default,
    };
    let name = definition.name.value.clone();
    Ok((
        SinkTable { name, topic, connection, partitioner, columns: physical, key: message.key, value: message.value },
        is_upsert,
    ))
}
