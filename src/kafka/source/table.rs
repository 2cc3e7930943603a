//! What a source is to read, as the planner describes it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::data::Type;
use crate::expr::{Projection, Scalar};
use crate::format::Codec;
use crate::kafka::Connection;

#[derive(Clone, Debug)]
pub struct SourceTable {
    pub name: String,
    pub topics: Vec<String>,
    pub connection: Connection,
    pub start: OffsetSpec,
    pub end: Option<OffsetSpec>,
    /// How often to look for new partitions, if at all.
    pub discovery: Option<Duration>,
    pub key: Option<Codec>,
    pub value: Codec,
    /// Where each stored column comes from. `None` if nothing reads it.
    pub columns: Vec<Option<Column>>,
    /// First to the stored columns' declared types, and from those to all the table's columns.
    pub projections: [Projection; 2],
    /// Absent if no operator goes by the watermark.
    pub event_time: Option<EventTime>,
}

/// A place in each partition: a `scan.startup.mode` or a `scan.bounded.mode`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OffsetSpec {
    Earliest,
    Latest,
    GroupOffsets,
    Timestamp(i64),
    Specific(BTreeMap<i32, i64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Key(usize),
    Value(usize),
    Metadata(Metadata),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metadata {
    Topic,
    Partition,
    Offset,
    Timestamp,
}

impl Metadata {
    pub const ALL: [(&'static str, Self); 4] = [
        ("topic", Self::Topic),
        ("partition", Self::Partition),
        ("offset", Self::Offset),
        ("timestamp", Self::Timestamp),
    ];

    pub fn ty(self) -> Type {
        match self {
            Self::Topic => Type::String,
            Self::Partition => Type::Int,
            Self::Offset => Type::BigInt,
            Self::Timestamp => Type::TimestampLtz(3),
        }
    }
}

/// In terms of all the table's columns, and in milliseconds.
#[derive(Clone, Debug)]
pub struct EventTime {
    pub column: usize,
    pub watermark: Scalar,
    /// A partition that has been read to its end for this long no longer holds the watermark.
    pub idle_timeout: Option<Duration>,
}
