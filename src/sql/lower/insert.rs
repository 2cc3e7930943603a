//! `INSERT INTO`: fits a query's columns and kind of change to a sink.

use std::collections::BTreeSet;

use super::Planner;
use super::bind::Bound;
use super::relation::{NodeKind, Relation};
use crate::data::{Field, Type};
use crate::expr::{Scalar, assignable, convert};
use crate::sql::connector;
use crate::sql::parse::Insert;
use crate::sql::refusal::{At, Refusal};

impl Planner {
    pub fn insert(&mut self, insert: Insert) -> Result<(), Refusal> {
        let (at, name) = (At::from(insert.table.span), &insert.table.value);
        let named = self.catalog.get(name).ok_or_else(|| self.unknown(&insert.table))?;
        let definition = named
            .table
            .clone()
            .ok_or_else(|| at.refuse(format_args!("`{name}` is a view, and cannot be written to")))?;
        let (table, is_upsert) =
            connector::sink(&definition).map_err(|refusal| refusal.or_at(definition.name.span.into()))?;
        let (result, _) = self.query(insert.query, at)?;

        let mut targets = Vec::new();
        for column in &insert.columns {
            let index = table
                .columns
                .iter()
                .position(|field| field.name == column.value)
                .filter(|index| !targets.contains(index));
            targets.push(index.ok_or_else(|| {
                At::from(column.span)
                    .refuse(format_args!("`{}` is not a column to write, or is named twice", column.value))
            })?);
        }
        if targets.is_empty() {
            targets.extend(0..table.columns.len());
        }
        if targets.len() != result.columns.len() {
            return Err(at.refuse(format_args!(
                "the query has {} columns, but {} are to be written to `{name}`",
                result.columns.len(),
                targets.len()
            )));
        }
        let values = result.all_columns();
        let assign = |(index, field): (usize, &Field)| {
            let value = match targets.iter().position(|target| *target == index) {
                Some(position) => values[position].scalar.clone(),
                None if field.nullable => Scalar::null(Type::Null).map_err(|fault| at.refuse(fault))?,
                None => {
                    return Err(
                        at.refuse(format_args!("the column `{}` is NOT NULL, and is given no value", field.name))
                    );
                }
            };
            let converted = convert(&value, &field.ty).ok().filter(|_| assignable(&value.ty, &field.ty));
            converted.map(Bound::plain).ok_or_else(|| {
                at.refuse(format_args!(
                    "the column `{}` of `{name}` is {}, but the query gives {}: add a CAST",
                    field.name, field.ty, value.ty
                ))
            })
        };
        let columns = table.columns.iter().enumerate().map(assign).collect::<Result<_, _>>()?;
        let rows = self.calc(&result, None, columns);

        let retracts = match (rows.key_parts, &table.key) {
            (None, _) => false,
            (Some(parts), Some((_, key))) if is_upsert => key_can_change(&rows, parts, key).ok_or_else(|| {
                at.refuse(format_args!("a PRIMARY KEY of `{name}` that lacks some of the query's GROUP BY keys is not supported: add them to it"))
            })?,
            (Some(_), _) => {
                return Err(at.refuse(format_args!(
                    "the query updates its results, but `{name}` only appends: use the 'upsert-kafka' connector with the \
                     GROUP BY keys as PRIMARY KEY, or group by a window's window_start and window_end"
                )));
            }
        };
        self.sinks.get_or_insert_default().merge(&table.connection).map_err(|property| {
            at.refuse(format_args!("the sinks share one producer, so 'properties.{property}' must be the same for `{name}` as for the others"))
        })?;
        self.add(NodeKind::Sink { table: Box::new(table), retracts }, vec![rows.node]);
        Ok(())
    }
}

/// Whether an update can change the sink's key. `None` if rows with different update keys can share one.
fn key_can_change(rows: &Relation, parts: usize, key: &[usize]) -> Option<bool> {
    let covered: BTreeSet<_> = key.iter().filter_map(|&column| rows.columns[column].key_part).collect();
    (covered.len() == parts).then(|| key.iter().any(|&column| rows.columns[column].key_part.is_none()))
}
