//! Every scalar function and operator, by name.

mod arithmetic;
mod logic;
mod math;
pub(super) mod nested;
mod pattern;
mod text;
mod time;

use std::ops::RangeInclusive;

use super::Scalar;
use super::coerce::convert;
use super::kernel::{Args, strict};
use crate::data::{ColumnBuilder, Fault, Type};

type Bind = fn(Call) -> Result<Scalar, Fault>;

pub struct Function {
    /// The first is its own name; the others are synonyms.
    names: &'static [&'static str],
    arity: RangeInclusive<usize>,
    bind: Bind,
}

const MANY: usize = usize::MAX;

const fn function(names: &'static [&'static str], arity: RangeInclusive<usize>, bind: Bind) -> Function {
    Function { names, arity, bind }
}

impl Function {
    fn all() -> impl Iterator<Item = &'static Function> {
        [arithmetic::ALL, logic::ALL, math::ALL, nested::ALL, pattern::ALL, text::ALL, time::ALL].into_iter().flatten()
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::all().flat_map(|function| function.names).copied()
    }

    pub fn find(name: &str) -> Option<&'static Function> {
        Self::all().find(|function| function.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Checks the arguments of the function `name` and gives the typed call.
    pub fn call(name: &str, args: Vec<Scalar>) -> Result<Scalar, Fault> {
        let function = Self::find(name).ok_or_else(|| Fault::new(format_args!("there is no function {name}")))?;
        let (name, fewest, most) = (function.name(), *function.arity.start(), *function.arity.end());
        if !function.arity.contains(&args.len()) {
            let wanted = match most {
                MANY => format!("at least {fewest}"),
                _ if most == fewest => most.to_string(),
                _ => format!("{fewest} to {most}"),
            };
            return Err(Fault::new(format_args!("{name} takes {wanted} argument(s), not {}", args.len())));
        }
        (function.bind)(Call { name, args })
    }
}

/// A call whose arguments are being checked.
struct Call {
    name: &'static str,
    args: Vec<Scalar>,
}

/// What a parameter accepts.
#[derive(Clone, Copy)]
enum Takes {
    Boolean,
    Integer,
    /// Any number, converted.
    Double,
    Text,
    /// A timestamp, or a date or text, converted.
    Timestamp,
}

impl Call {
    fn ty(&self, arg: usize) -> &Type {
        &self.args[arg].ty
    }

    fn wrong_types(&self) -> Fault {
        let types: Vec<_> = self.args.iter().map(|arg| arg.ty.to_string()).collect();
        Fault::new(format_args!("{} cannot be applied to ({})", self.name, types.join(", ")))
    }

    /// Converts each argument for its parameter. The last parameter repeats.
    fn taking(mut self, parameters: &[Takes]) -> Result<Self, Fault> {
        for index in 0..self.args.len() {
            let from = self.ty(index);
            let to = match (parameters[index.min(parameters.len() - 1)], from) {
                (Takes::Boolean, Type::Boolean | Type::Null) => Type::Boolean,
                (Takes::Integer, _) if from.is_integer() || *from == Type::Null => Type::BigInt,
                (Takes::Double, _) if from.is_numeric() || *from == Type::Null => Type::Double,
                (Takes::Text, Type::String | Type::Null) => Type::String,
                (Takes::Timestamp, Type::Timestamp(_) | Type::TimestampLtz(_)) => continue,
                (Takes::Timestamp, Type::Date | Type::String | Type::Null) => Type::Timestamp(6),
                _ => return Err(self.wrong_types()),
            };
            self.args[index] = convert(&self.args[index], &to)?;
        }
        Ok(self)
    }

    fn constant_text(&self, arg: usize) -> Result<&str, Fault> {
        self.args[arg].constant_text().ok_or_else(|| self.not_constant(arg, "text"))
    }

    fn constant_int_or(&self, arg: usize, default: i64) -> Result<i64, Fault> {
        match self.args.get(arg) {
            None => Ok(default),
            Some(value) => {
                value.constant_int().filter(|_| value.ty.is_integer()).ok_or_else(|| self.not_constant(arg, "integer"))
            }
        }
    }

    fn not_constant(&self, arg: usize, kind: &str) -> Fault {
        Fault::new(format_args!("argument {} of {} must be a constant {kind}", arg + 1, self.name))
    }

    fn strict(
        &self,
        ty: Type,
        body: impl Fn(Args, &mut ColumnBuilder) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Result<Scalar, Fault> {
        strict(self.name, &self.args, ty, body)
    }
}
