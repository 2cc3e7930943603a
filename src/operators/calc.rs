//! Filters and projects. With several inputs it is also their union.

use crate::data::Rows;
use crate::error::Result;
use crate::expr::Projection;
use crate::runtime::{Context, Operator};

pub struct Calc(pub Projection);

impl Operator for Calc {
    fn process(&mut self, _: usize, rows: Rows, cx: &mut Context) -> Result<()> {
        let result = cx.project(&self.0, &rows)?;
        cx.emit(result);
        Ok(())
    }
}
