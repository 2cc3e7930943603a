//! The nodes of the plan, and what is known of the rows that each gives.

use super::bind::Bound;
use crate::data::{Type, temporal};
use crate::expr::{Projection, Scalar};
use crate::kafka::SinkTable;
use crate::kafka::source::SourceTable;
use crate::operators::aggregate::Aggregation;
use crate::sql::refusal::At;
use crate::sql::resolve::WindowPart;

/// Nodes follow their inputs. Some may feed no sink.
pub struct Node {
    pub kind: NodeKind,
    pub inputs: Vec<usize>,
    pub at: At,
}

pub enum NodeKind {
    Source(Box<SourceTable>),
    Calc {
        projection: Projection,
        updating: bool,
    },
    Aggregate {
        aggregation: Aggregation,
        window_offset_ms: i64,
        identity: String,
        filters: String,
        follows: Option<String>,
    },
    /// `retracts` if an update can change the message's key, and so needs its old row.
    Sink {
        table: Box<SinkTable>,
        retracts: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub node: usize,
    pub columns: Vec<Column>,
    /// If its rows are updated: the number of parts in the key by which they are.
    pub key_parts: Option<usize>,
    /// Which rows these are, before any filter, in words that survive an edit.
    pub origin: String,
    pub filters: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub ty: Type,
    pub lineage: String,
    pub role: Role,
    /// The part of the update key that it stands for, one to one.
    pub key_part: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The watermark bounds it.
    EventTime,
    Window(WindowPart, Window),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub time_lineage: String,
    pub time_type: Type,
    pub size_ms: i64,
    pub offset_ms: i64,
}

impl Role {
    pub fn is_event_time(&self) -> bool {
        matches!(self, Self::EventTime | Self::Window(WindowPart::Time, _))
    }
}

impl Relation {
    pub fn all_columns(&self) -> Vec<Bound> {
        self.columns.iter().enumerate().map(|(index, column)| column.at(index)).collect()
    }
}

impl Column {
    pub fn at(&self, index: usize) -> Bound {
        Bound { scalar: Scalar::column(index, self.ty.clone(), self.lineage.clone()), role: self.role.clone() }
    }
}

/// How state holds a value of this type. Types of one class can read each other's state.
pub fn storage_class(ty: &Type) -> String {
    match ty {
        _ if ty.is_integer() => "integer".into(),
        Type::Float | Type::Double => "float".into(),
        Type::Decimal(_, scale) => format!("decimal with {scale} places"),
        Type::Timestamp(precision) | Type::TimestampLtz(precision) => {
            format!("timestamp with {} places", temporal::ticks_per_second(*precision).ilog10())
        }

        other => other.to_string().to_lowercase(),
    }
}
