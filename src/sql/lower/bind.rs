//! Types the expressions of DataFusion's plan.

use datafusion_common::DFSchema;
use datafusion_expr::Expr;

use super::relation::{Column, Role, Window};
use crate::data::decimal::{self, MAX_PRECISION};
use crate::data::{Fault, Type, number, temporal};
use crate::expr::{Function, Scalar, cast, convert, field_of};
use crate::sql::refusal::{At, Refusal};
use crate::sql::resolve::{Literal, Operation, Site, WindowPart};

#[derive(Clone, Debug)]
pub struct Bound {
    pub scalar: Scalar,
    pub role: Role,
}

impl Bound {
    pub fn plain(scalar: Scalar) -> Self {
        Self { scalar, role: Role::Plain }
    }

    pub fn column(&self) -> Column {
        Column {
            ty: self.scalar.ty.clone(),
            lineage: self.scalar.lineage.clone(),
            role: self.role.clone(),
            key_part: None,
        }
    }
}

/// The columns of one input, by DataFusion's names and with our types.
pub struct Binder<'a> {
    schema: &'a DFSchema,
    columns: &'a [Column],
}

/// Where an expression is, if that is known.
pub fn place(expr: &Expr) -> At {
    match (Site::of(expr), expr) {
        (Some((site, args)), _) => args.first().map_or(site.at, |first| site.at.or(place(first))),
        (_, Expr::Alias(alias)) => place(&alias.expr),
        _ => expr
            .spans()
            .and_then(|spans| spans.first())
            .map_or(At::default(), |span| At::new(span.start.line, span.start.column)),
    }
}

impl<'a> Binder<'a> {
    pub fn new(schema: &'a DFSchema, columns: &'a [Column]) -> Self {
        Self { schema, columns }
    }

    pub fn bind_all(&self, exprs: &[Expr]) -> Result<Vec<Bound>, Refusal> {
        exprs.iter().map(|expr| self.bind(expr)).collect()
    }

    pub fn condition(&self, expr: &Expr) -> Result<Scalar, Refusal> {
        let condition = self.bind(expr)?.scalar;
        let typed =
            convert(&condition, &Type::Boolean).ok().filter(|_| matches!(condition.ty, Type::Boolean | Type::Null));
        typed.ok_or_else(|| place(expr).refuse(format_args!("a condition must be BOOLEAN, not {}", condition.ty)))
    }

    pub fn bind(&self, expr: &Expr) -> Result<Bound, Refusal> {
        match (expr, Site::of(expr)) {
            (Expr::Alias(alias), _) => self.bind(&alias.expr),
            (Expr::Column(name), _) => {
                let index = self.schema.index_of_column(name).map_err(|error| place(expr).refuse(error))?;
                Ok(self.columns[index].at(index))
            }
            // DataFusion puts these around the inputs of a union. They are from no type to no type.
            (Expr::Cast(cast), _) => self.bind(&cast.expr),
            (_, Some((site, args))) => {
                let args = self.bind_all(args).map_err(|refusal| refusal.or_at(site.at))?;
                apply(&site.operation, args).map_err(|fault| place(expr).refuse(fault))
            }
            _ => Err(place(expr).unsupported("this kind of expression")),
        }
    }
}

fn apply(operation: &Operation, args: Vec<Bound>) -> Result<Bound, Fault> {
    let scalar = match (operation, &args[..]) {
        (Operation::Literal(literal), _) => constant(literal)?,
        (Operation::Function(name), _) => Function::call(name, args.into_iter().map(|arg| arg.scalar).collect())?,
        (Operation::Cast(to), [value]) => cast(&value.scalar, to)?,
        (Operation::Field(name), [row]) => field_of(&row.scalar, name)?,
        (Operation::Window(part), _) => return tumble(*part, &args),
        (Operation::OfGroupWindow(part), [Bound { scalar: end, role: Role::Window(WindowPart::Group, window) }]) => {
            return window_part(*part, window, end);
        }
        (Operation::Aggregate(function), _) => {
            return Err(Fault::new(format_args!("the aggregate function {} cannot be used here", function.name())));
        }
        _ => return Err(Fault::new("this cannot be used here")),
    };
    Ok(Bound::plain(scalar))
}

fn tumble(part: WindowPart, args: &[Bound]) -> Result<Bound, Fault> {
    let length = |arg: &Bound| {
        arg.scalar.constant_int().filter(|ms| arg.scalar.ty == Type::DayInterval && ms.unsigned_abs() < 1 << 48)
    };
    let (time, size_ms, offset_ms) = match args {
        [time, size] => (time, length(size), Some(0)),
        [time, size, offset] => (time, length(size), length(offset)),
        _ => return Err(Fault::new("TUMBLE takes a time column, a size and perhaps an offset")),
    };
    let (Some(size_ms @ 1..), Some(offset_ms)) = (size_ms, offset_ms) else {
        return Err(Fault::new(
            "a window's size and offset must be constant intervals of days, hours, minutes or seconds, and its size positive",
        ));
    };
    if !time.role.is_event_time() {
        return Err(Fault::new(
            "TUMBLE needs an event time: a column with a WATERMARK that reaches it unchanged. Windows in processing time are not supported",
        ));
    }
    let (time_lineage, time_type) = (time.scalar.lineage.clone(), time.scalar.ty.clone());
    let window = Window { time_lineage, time_type, size_ms, offset_ms: offset_ms.rem_euclid(size_ms) };
    let [size, offset] = [size_ms, window.offset_ms].map(|ms| Scalar::int(Type::BigInt, ms));
    window_part(part, &window, &Function::call("window end", vec![time.scalar.clone(), size?, offset?])?)
}

/// A column of a window, from the window's end.
pub fn window_part(part: WindowPart, window: &Window, end: &Scalar) -> Result<Bound, Fault> {
    let earlier = |ms| Function::call("-", vec![end.clone(), Scalar::int(Type::DayInterval, ms)?]);
    let scalar = match part {
        WindowPart::End | WindowPart::Group => end.clone(),
        WindowPart::Start => earlier(window.size_ms)?,
        WindowPart::Time if matches!(window.time_type, Type::TimestampLtz(_)) => {
            convert(&earlier(1)?, &Type::TimestampLtz(3))?
        }
        WindowPart::Time => earlier(1)?,
    };
    Ok(Bound { scalar, role: Role::Window(part, window.clone()) })
}

fn constant(literal: &Literal) -> Result<Scalar, Fault> {
    match literal {
        Literal::Null => Scalar::null(Type::Null),
        Literal::Boolean(value) => Scalar::literal(Type::Boolean, |out| Ok(out.push_bool(*value))),
        Literal::Number(digits) => number(digits),
        Literal::Text(text) => Scalar::text(text),
        Literal::Bytes(bytes) => Scalar::literal(Type::Bytes, |out| out.push_bytes(bytes)),
        Literal::Typed(Type::Date, text) => Scalar::int(Type::Date, temporal::parse_date(text)?),
        Literal::Typed(ty, text) => convert(&Scalar::text(text)?, ty),
        Literal::Interval(ty, value) => Scalar::int(ty.clone(), *value),
    }
}

/// `1` is INT, `1.5` DECIMAL(2, 1) and `1e0` DOUBLE.
fn number(digits: &str) -> Result<Scalar, Fault> {
    if digits.contains(['e', 'E']) {
        return Scalar::literal(Type::Double, |out| {
            number::parse_float(digits, &Type::Double).map(|value| out.push_float(value))
        });
    }
    if let Ok(value) = digits.parse::<i64>() {
        return Scalar::int(if Type::Int.range().contains(&value) { Type::Int } else { Type::BigInt }, value);
    }
    let (whole, fraction) =
        digits.trim_start_matches('-').split_once('.').unwrap_or((digits.trim_start_matches('-'), ""));
    let precision = whole.trim_start_matches('0').len().max(1) + fraction.len();
    if precision > MAX_PRECISION.into() {
        return Err(Fault::new(format_args!("the number has more than {MAX_PRECISION} digits")));
    }
    let (precision, scale) = (precision as u8, fraction.len() as u8);
    Scalar::literal(Type::Decimal(precision, scale), |out| {
        decimal::parse(digits, precision, scale).map(|value| out.push_decimal(value))
    })
}
