//! A filter followed by a list of expressions: the stateless step between operators.

use std::collections::BTreeSet;

use arrow::array::AsArray;

use super::Scalar;
use crate::data::{Fault, Rows, Type, batch_of, isolate_faults};

#[derive(Clone, Debug, Default)]
pub struct Projection {
    pub filter: Option<Scalar>,
    pub columns: Vec<Scalar>,
}

impl Projection {
    /// The result for the rows that can be computed, and the position and fault of each that cannot.
    pub fn apply(&self, rows: &Rows) -> Result<(Rows, Vec<(usize, Fault)>), Fault> {
        if let Ok(result) = self.apply_all(rows.clone()) {
            return Ok((result, Vec::new()));
        }
        let faults = isolate_faults(0..rows.len(), &mut |part| {
            self.apply_all(Rows::inserts(rows.batch.slice(part.start, part.len()))).map(drop)
        });
        let result = self.apply_all(rows.without(faults.iter().map(|(row, _)| *row))?)?;
        Ok((result, faults))
    }

    fn apply_all(&self, mut rows: Rows) -> Result<Rows, Fault> {
        if let Some(filter) = &self.filter {
            rows = rows.filter(filter.evaluate(&rows.batch)?.as_boolean())?;
        }
        let columns = self.columns.iter().map(|column| column.evaluate(&rows.batch)).collect::<Result<_, _>>()?;
        rows.batch = batch_of(columns, rows.len())?;
        Ok(rows)
    }

    /// Makes NULL the columns that are not `needed`, which keeps the others' positions. Gives the
    /// input columns that are still read.
    pub fn prune(&mut self, needed: &BTreeSet<usize>) -> Result<BTreeSet<usize>, Fault> {
        for (_, column) in self.columns.iter_mut().enumerate().filter(|(index, _)| !needed.contains(index)) {
            *column = Scalar::null(Type::Null)?;
        }
        Ok(self.scalars().flat_map(Scalar::columns).collect())
    }

    /// Takes in the projection that follows it, if that only picks and adds constants.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let pick = |column: &Scalar| match column.as_column() {
            Some(index) => Some(self.columns[index].clone()),
            None => column.constant().map(|_| column.clone()),
        };
        let picked = next.columns.iter().map(pick).collect::<Option<_>>().filter(|_| next.filter.is_none());
        picked.map(|columns| self.columns = columns).is_some()
    }

    pub fn scalars(&self) -> impl Iterator<Item = &Scalar> {
        self.filter.iter().chain(&self.columns)
    }
}
