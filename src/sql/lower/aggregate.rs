//! `GROUP BY`. Keys and calls are put in a fixed order, so that an edit which reorders them keeps its state.

use std::collections::BTreeMap;

use datafusion_expr::Aggregate;

use super::Planner;
use super::bind::{Binder, Bound, place, window_part};
use super::relation::{Column, NodeKind, Relation, Role, Window, storage_class};
use crate::data::{Fault, Field, Type};
use crate::expr::{Scalar, abridged};
use crate::operators::aggregate::{Aggregation, Call, Function};
use crate::sql::refusal::Refusal;
use crate::sql::resolve::{Operation, Site, WindowPart};

/// A call, and its argument.
type BoundCall = (Call, Scalar);

fn count_rows() -> Result<BoundCall, Fault> {
    let call =
        Call { name: "COUNT(*)".into(), function: Function::Count, argument: Type::Boolean, result: Type::BigInt };
    Ok((call, Scalar::literal(Type::Boolean, |out| Ok(out.push_bool(true)))?))
}

fn typed_name(value: &Scalar) -> String {
    format!("{}: {}", value.lineage, storage_class(&value.ty))
}

fn bind_call(function: Function, argument: Scalar, updating: bool) -> Result<BoundCall, Fault> {
    let name = match function {
        Function::Count if argument.constant().is_some_and(|value| !value.is_null()) => return count_rows(),
        Function::Count => format!("COUNT({})", argument.lineage),
        Function::Min | Function::Max if updating => {
            return Err(Fault::new(format_args!("{} of an updating result is not supported", function.name())));
        }
        _ => format!("{}({})", function.name(), typed_name(&argument)),
    };
    Ok((Call { name, function, argument: argument.ty.clone(), result: function.result_type(&argument.ty)? }, argument))
}

/// The window that the keys make up, and its end. As in Flink, that takes both its start and its end.
fn window_of(keys: &[Bound]) -> Option<(Window, Scalar)> {
    keys.iter().find_map(|key| {
        let Role::Window(part, window) = &key.role else { return None };
        let has_start = keys.iter().any(|other| other.role == Role::Window(WindowPart::Start, window.clone()));
        (*part == WindowPart::Group || (*part == WindowPart::End && has_start))
            .then(|| (window.clone(), key.scalar.clone()))
    })
}

impl Planner {
    pub(super) fn group_by(&mut self, input: &Relation, plan: &Aggregate) -> Result<Relation, Refusal> {
        let binder = Binder::new(plan.input.schema(), &input.columns);
        // The last key, if there are any, is the marker `Operation::EndOfKeys`.
        let written = plan.group_expr.len().saturating_sub(1);
        let keys = binder.bind_all(&plan.group_expr[..written])?;
        let mut calls = Vec::new();
        for expr in &plan.aggr_expr {
            let Some((Site { operation: Operation::Aggregate(function), at }, [argument])) = Site::of(expr) else {
                return Err(place(expr).unsupported("this aggregate"));
            };
            calls.push(
                bind_call(*function, binder.bind(argument)?.scalar, input.key_parts.is_some())
                    .map_err(|fault| at.refuse(fault))?,
            );
        }
        let grouped = self.aggregate(input, keys, calls)?;
        let mut columns = grouped.all_columns();
        let marker = Bound::plain(Scalar::null(Type::Null).map_err(|fault| self.statement.refuse(fault))?);
        columns.splice(written..written, (written < plan.group_expr.len()).then_some(marker));
        Ok(self.calc(&grouped, None, columns))
    }

    /// The result has a column for each of `keys`, and then one for each of `calls`.
    pub(super) fn aggregate(
        &mut self,
        input: &Relation,
        keys: Vec<Bound>,
        calls: Vec<BoundCall>,
    ) -> Result<Relation, Refusal> {
        let at = self.statement;
        let refuse = |fault: Fault| at.refuse(fault);
        let window = window_of(&keys);
        let part_of_window = |key: &Bound| match (&key.role, &window) {
            (Role::Window(part, of), Some((window, _))) if of == window => Some(*part),
            _ => None,
        };
        let plain_keys = keys.iter().filter(|key| part_of_window(key).is_none());
        let stored_keys: BTreeMap<_, _> = plain_keys.map(|key| (typed_name(&key.scalar), key.scalar.clone())).collect();
        if let Some(nested) = stored_keys.values().find(|key| key.ty.is_nested()) {
            return Err(at.unsupported(format_args!("grouping by the type {}", nested.ty)));
        }
        let row_count = input.key_parts.map(|_| count_rows()).transpose().map_err(refuse)?;
        let stored_calls: BTreeMap<_, _> =
            calls.iter().chain(&row_count).map(|bound| (bound.0.name.clone(), bound.clone())).collect();
        let call_index = |(call, _): &BoundCall| stored_calls.keys().take_while(|name| **name != call.name).count();

        let identity =
            identity(input, stored_keys.keys(), stored_calls.keys(), window.as_ref().map(|(window, _)| window));
        let aggregation = Aggregation {
            keys: stored_keys.values().map(|key| Field::new(&key.lineage, key.ty.clone())).collect(),
            window_ms: window.as_ref().map(|(window, _)| window.size_ms),
            calls: stored_calls.values().map(|(call, _)| call.clone()).collect(),
            row_count: row_count.as_ref().map(call_index),
        };
        let grouping: Vec<_> =
            stored_keys.values().chain(window.iter().map(|(_, end)| end)).cloned().map(Bound::plain).collect();
        let mut columns: Vec<_> =
            grouping.iter().enumerate().map(|(part, key)| Column { key_part: Some(part), ..key.column() }).collect();
        let result = |call: &Call| Column {
            ty: call.result.clone(),
            lineage: call.name.clone(),
            role: Role::Plain,
            key_part: None,
        };
        columns.extend(aggregation.calls.iter().map(result));
        let first_call = grouping.len();
        let arguments = stored_calls.values().map(|(_, argument)| Bound::plain(argument.clone()));
        let prepared = self.calc(input, None, grouping.into_iter().chain(arguments).collect());
        let window_offset_ms = window.as_ref().map_or(0, |(window, _)| window.offset_ms);
        let (filters, follows) = (input.filters.join(" AND "), input.key_parts.map(|_| input.origin.clone()));
        let kind = NodeKind::Aggregate { aggregation, window_offset_ms, identity: identity.clone(), filters, follows };
        let aggregated = Relation {
            node: self.add(kind, vec![prepared.node]),
            columns,
            key_parts: window.is_none().then_some(stored_keys.len()),
            origin: identity,
            filters: Vec::new(),
        };

        let stored = aggregated.all_columns();
        let arrange = |key: &Bound| match (part_of_window(key), &window) {
            (Some(part), Some((window, _))) => window_part(part, window, &stored[first_call - 1].scalar),
            _ => Ok(stored[stored_keys.keys().take_while(|name| **name != typed_name(&key.scalar)).count()].clone()),
        };
        let mut arranged = keys.iter().map(arrange).collect::<Result<Vec<_>, _>>().map_err(refuse)?;
        arranged.extend(calls.iter().map(|call| stored[first_call + call_index(call)].clone()));
        Ok(self.calc(&aggregated, None, arranged))
    }
}

/// On updating input the filters and calls are part of it: a row must be taken out as it was taken in.
fn identity<'a>(
    input: &Relation,
    keys: impl Iterator<Item = &'a String>,
    calls: impl Iterator<Item = &'a String>,
    window: Option<&Window>,
) -> String {
    let mut identity = format!("GROUP BY ({})", keys.map(String::as_str).collect::<Vec<_>>().join(", "));
    if let Some(Window { time_lineage, size_ms, offset_ms, .. }) = window {
        identity += &format!(" in TUMBLE({time_lineage}, {size_ms} ms, offset {offset_ms} ms)");
    }
    identity += &format!(" over {}", abridged(input.origin.clone()));
    if input.key_parts.is_some() {
        input.filters.iter().for_each(|filter| identity += &format!(" where {filter}"));
        calls.for_each(|call| identity += &format!(" with {call}"));
    }
    identity
}
