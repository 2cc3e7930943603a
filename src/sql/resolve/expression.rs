//! Rewrites an expression into nothing but column names and numbered calls.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CeilFloorKind, DataType, DateTimeField, DuplicateTreatment, Expr, Function,
    FunctionArg, FunctionArgExpr, FunctionArguments, Subscript, TrimWhereField, TypedString, UnaryOperator, Value,
    ValueWithSpan,
};

use super::query::Rewriter;
use super::{Literal, Operation, WindowPart};
use crate::data::Type;
use crate::error::suggestion;
use crate::expr;
use crate::operators::aggregate;
use crate::sql::refusal::{At, Refusal};

/// A chain such as `a OR b OR c` is as deep as it is long.
const MAX_DEPTH: usize = 500;
/// A simple `CASE` repeats its operand, so nesting them multiplies it.
const MAX_CALLS: usize = 200_000;

impl Rewriter<'_> {
    pub fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        if self.depth == MAX_DEPTH || self.calls.len() > MAX_CALLS {
            return Err(self.near.refuse(format_args!(
                "the script is nested more than {MAX_DEPTH} deep, or has more than {MAX_CALLS} operations"
            )));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    pub fn expression(&mut self, expr: &mut Expr) -> Result<(), Refusal> {
        *expr = self.rewritten(std::mem::replace(expr, Expr::Tuple(Vec::new())))?.0;
        Ok(())
    }

    /// The new expression, and where it starts.
    fn rewritten(&mut self, expr: Expr) -> Result<(Expr, At), Refusal> {
        self.deeper(|this| this.rewrite(expr))
    }

    /// A call that stands at `at`, or else where its first argument does.
    fn call(
        &mut self,
        operation: Operation,
        mut at: At,
        args: impl IntoIterator<Item = Expr>,
    ) -> Result<(Expr, At), Refusal> {
        self.near = at.or(self.near);
        let mut rewritten = Vec::new();
        for arg in args {
            let (arg, start) = self.rewritten(arg)?;
            rewritten.push(arg);
            at = at.or(start);
        }
        at = at.or(self.near);
        Ok((self.calls.add(operation, at, rewritten), at))
    }

    fn operator(&mut self, name: &'static str, args: impl IntoIterator<Item = Expr>) -> Result<(Expr, At), Refusal> {
        self.call(Operation::Function(name), At::default(), args)
    }

    fn predicate(
        &mut self,
        name: &'static str,
        negated: bool,
        args: impl IntoIterator<Item = Expr>,
    ) -> Result<(Expr, At), Refusal> {
        let (test, at) = self.operator(name, args)?;
        Ok((if negated { self.calls.add(Operation::Function("NOT"), at, vec![test]) } else { test }, at))
    }

    fn rewrite(&mut self, expr: Expr) -> Result<(Expr, At), Refusal> {
        match expr {
            Expr::Identifier(ref name) => {
                self.identifiers.push(name.clone());
                self.near = name.span.into();
                Ok((expr, self.near))
            }
            Expr::CompoundIdentifier(ref path) => {
                self.identifiers.extend(path.iter().cloned());
                self.near = self.at(&expr);
                Ok((expr, self.near))
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.access(*root, access_chain),
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Plus, expr: inner } => self.rewritten(*inner),
            Expr::Value(value) => self.value(value, ""),
            Expr::TypedString(literal) => self.typed(literal),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match *expr {
                Expr::Value(number @ ValueWithSpan { value: Value::Number(..), .. }) => self.value(number, "-"),
                other => self.operator("unary -", [other]),
            },
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.operator("NOT", [*expr]),
            Expr::BinaryOp { left, op, right } => match binary_name(&op) {
                Some(name) => self.operator(name, [*left, *right]),
                None => Err(self.rewritten(*left)?.1.unsupported(format_args!("the operator {op}"))),
            },
            Expr::IsNull(value) | Expr::IsUnknown(value) => self.predicate("IS NULL", false, [*value]),
            Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => self.predicate("IS NULL", true, [*value]),
            Expr::IsTrue(value) => self.predicate("IS TRUE", false, [*value]),
            Expr::IsNotTrue(value) => self.predicate("IS TRUE", true, [*value]),
            Expr::IsFalse(value) => self.predicate("IS FALSE", false, [*value]),
            Expr::IsNotFalse(value) => self.predicate("IS FALSE", true, [*value]),
            Expr::IsDistinctFrom(left, right) => self.predicate("IS DISTINCT FROM", false, [*left, *right]),
            Expr::IsNotDistinctFrom(left, right) => self.predicate("IS DISTINCT FROM", true, [*left, *right]),
            Expr::Between { expr, negated, low, high } => self.predicate("BETWEEN", negated, [*expr, *low, *high]),
            Expr::InList { expr, list, negated } => self.predicate("IN", negated, std::iter::once(*expr).chain(list)),
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                self.predicate("LIKE", negated, [*expr, *pattern].into_iter().chain(escape_char.map(|escape| *escape)))
            }
            Expr::Case { case_token, operand, conditions, else_result, .. } => {
                let test = |condition| match &operand {
                    Some(operand) => {
                        Expr::BinaryOp { left: operand.clone(), op: BinaryOperator::Eq, right: Box::new(condition) }
                    }
                    None => condition,
                };
                let branches = conditions.into_iter().flat_map(|when| [test(when.condition), when.result]);
                let otherwise = else_result.map_or_else(|| Expr::value(Value::Null), |otherwise| *otherwise);
                self.call(Operation::Function("CASE"), case_token.0.span.into(), branches.chain([otherwise]))
            }
            Expr::Extract { field, expr, .. } => self.operator("EXTRACT", [unit(&field), *expr]),
            Expr::Floor { expr, field } => self.rounding("FLOOR", *expr, &field),
            Expr::Ceil { expr, field } => self.rounding("CEIL", *expr, &field),
            Expr::Position { expr, r#in } => self.operator("LOCATE", [*expr, *r#in]),
            Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => {
                self.operator("SUBSTRING", [*expr, *from].into_iter().chain(substring_for.map(|count| *count)))
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters: None } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "LTRIM",
                    Some(TrimWhereField::Trailing) => "RTRIM",
                    _ => "TRIM",
                };
                self.operator(name, std::iter::once(*expr).chain(trim_what.map(|what| *what)))
            }
            Expr::Array(array) if array.named => self.operator("ARRAY", array.elem),
            Expr::Tuple(values) => self.operator("ROW", values),
            Expr::Function(function) => self.function(function),
            other => Err(self.at(&other).unsupported(unsupported_name(&other))),
        }
    }

    fn value(&mut self, value: ValueWithSpan, sign: &str) -> Result<(Expr, At), Refusal> {
        let at = At::from(value.span);
        let literal = match value.value {
            Value::Null => Literal::Null,
            Value::Boolean(value) => Literal::Boolean(value),
            Value::Number(digits, false) => Literal::Number(format!("{sign}{digits}")),
            Value::SingleQuotedString(text) => Literal::Text(text),
            Value::HexStringLiteral(digits) if let Ok(bytes) = hex::decode(&digits) => Literal::Bytes(bytes),
            Value::Placeholder(_) => {
                return Err(
                    at.refuse("${NAME} is read only in table options and SET, and parameters are not supported")
                );
            }
            _ => return Err(at.unsupported("this kind of literal")),
        };
        self.call(Operation::Literal(literal), at, [])
    }

    fn typed(&mut self, literal: TypedString) -> Result<(Expr, At), Refusal> {
        let (at, text) = (At::from(literal.value.span), literal.value.into_string().unwrap_or_default());
        let precision = text.split_once('.').map_or(0, |(_, fraction)| fraction.trim().len().min(9)) as u8;
        let ty = match literal.data_type {
            DataType::Date => Type::Date,
            DataType::Time(None, sqlparser::ast::TimezoneInfo::None) => Type::Time,
            DataType::Timestamp(None, sqlparser::ast::TimezoneInfo::None) => Type::Timestamp(precision),
            other => return Err(at.unsupported(format_args!("a literal of the type {other}"))),
        };
        self.call(Operation::Literal(Literal::Typed(ty, text)), at, [])
    }

    fn rounding(&mut self, name: &'static str, value: Expr, field: &CeilFloorKind) -> Result<(Expr, At), Refusal> {
        match field {
            CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) => self.operator(name, [value]),
            CeilFloorKind::DateTimeField(field) => self.operator(name, [value, unit(field)]),
            CeilFloorKind::Scale(scale) => Err(At::from(scale.span).unsupported(format_args!("{name} with a scale"))),
        }
    }

    /// `t.a[1].b`: the dots before the first index may name a table, which only DataFusion knows.
    fn access(&mut self, mut root: Expr, chain: Vec<AccessExpr>) -> Result<(Expr, At), Refusal> {
        let mut chain = chain.into_iter().peekable();
        if let Expr::Identifier(first) = &root {
            let mut path = vec![first.clone()];
            while let Some(AccessExpr::Dot(Expr::Identifier(name))) =
                chain.next_if(|step| matches!(step, AccessExpr::Dot(Expr::Identifier(_))))
            {
                path.push(name);
                root = Expr::CompoundIdentifier(path.clone());
            }
        }
        let (mut value, at) = self.rewritten(root)?;
        for step in chain.enumerate() {
            value = match step {
                (MAX_DEPTH.., _) => return Err(at.refuse("the path is too long")),
                (_, AccessExpr::Dot(Expr::Identifier(name))) => {
                    self.calls.add(Operation::Field(name.value), name.span.into(), vec![value])
                }
                (_, AccessExpr::Subscript(Subscript::Index { index })) => {
                    let index = self.rewritten(index)?.0;
                    self.calls.add(Operation::Function("[]"), at, vec![value, index])
                }
                _ => return Err(at.unsupported("this kind of access")),
            };
        }
        Ok((value, at))
    }

    fn function(&mut self, function: Function) -> Result<(Expr, At), Refusal> {
        let parsed = function.name.0.first().and_then(|part| self.calls.named(part.as_ident()?)).cloned();
        let (at, name) = (self.at(&function.name), function.name.to_string().replace('`', "").to_uppercase());
        let aggregate =
            aggregate::Function::ALL.into_iter().find(|(known, _)| *known == name).map(|(_, function)| function);
        if function.over.is_some() {
            return Err(at.unsupported(format_args!("{name} with OVER")));
        }
        let operation = match (&parsed, aggregate, name.as_str()) {
            (Some(site), ..) => site.operation.clone(),
            (_, Some(function), _) => Operation::Aggregate(function),
            (.., "TUMBLE") => Operation::Window(WindowPart::Group),
            (.., "TUMBLE_START") => Operation::OfGroupWindow(WindowPart::Start),
            (.., "TUMBLE_END") => Operation::OfGroupWindow(WindowPart::End),
            (.., "TUMBLE_ROWTIME") => Operation::OfGroupWindow(WindowPart::Time),
            _ => Operation::Function(expr::Function::find(&name).map(expr::Function::name).ok_or_else(|| {
                let known = expr::Function::names().chain(aggregate::Function::ALL.map(|(name, _)| name));
                at.refuse(format_args!("the function {name} is not supported{}", suggestion(&name, known)))
            })?),
        };
        let plain = function.within_group.is_empty()
            && function.null_treatment.is_none()
            && function.parameters == FunctionArguments::None;
        let mut args = arguments(function.args, &name, at)?;
        if !plain || (function.filter.is_some() && aggregate.is_none()) {
            return Err(at.unsupported(format_args!("this clause after {name}")));
        }
        match (&operation, &mut args[..]) {
            (Operation::Aggregate(_), [value]) => {
                if let Some(filter) = function.filter {
                    let (kept, _) = self.operator("CASE", [*filter, value.clone(), Expr::value(Value::Null)])?;
                    return Ok((self.calls.add(operation, at, vec![kept]), at));
                }
            }
            (Operation::Aggregate(_), _) => return Err(at.refuse(format_args!("{name} takes one argument"))),
            (Operation::OfGroupWindow(_), _) => {
                let (window, _) = self.call(Operation::Window(WindowPart::Group), at, args)?;
                return Ok((self.calls.add(operation, at, vec![window]), at));
            }
            (Operation::Function("TIMESTAMPADD" | "TIMESTAMPDIFF"), [first @ Expr::Identifier(_), ..]) => {
                *first = unit(first)
            }
            _ => {}
        }
        self.call(operation, parsed.map_or(at, |site| site.at), args)
    }
}

fn arguments(arguments: FunctionArguments, name: &str, at: At) -> Result<Vec<Expr>, Refusal> {
    let list = match arguments {
        FunctionArguments::None => return Ok(Vec::new()),
        FunctionArguments::List(list) if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) => {
            return Err(at.unsupported(format_args!("{name}(DISTINCT …)")));
        }
        FunctionArguments::List(list) if list.clauses.is_empty() => list,
        _ => return Err(at.unsupported(format_args!("this form of {name}"))),
    };
    let plain = |arg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Ok(value),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "COUNT" => Ok(Expr::value(Value::Boolean(true))),
        _ => Err(at.unsupported(format_args!("this kind of argument to {name}"))),
    };
    list.args.into_iter().map(plain).collect()
}

/// A unit of time, as the text that the function expects.
fn unit(name: &impl ToString) -> Expr {
    Expr::value(Value::SingleQuotedString(name.to_string().to_uppercase()))
}

fn binary_name(operator: &BinaryOperator) -> Option<&'static str> {
    Some(match operator {
        BinaryOperator::Plus => "+",
        BinaryOperator::Minus => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "MOD",
        BinaryOperator::StringConcat => "||",
        BinaryOperator::Eq => "=",
        BinaryOperator::NotEq => "<>",
        BinaryOperator::Lt => "<",
        BinaryOperator::LtEq => "<=",
        BinaryOperator::Gt => ">",
        BinaryOperator::GtEq => ">=",
        BinaryOperator::And => "AND",
        BinaryOperator::Or => "OR",
        _ => return None,
    })
}

fn unsupported_name(expr: &Expr) -> &'static str {
    match expr {
        Expr::Subquery(_) | Expr::AnyOp { .. } | Expr::AllOp { .. } => "a subquery in an expression",
        Expr::InSubquery { .. } => "IN with a subquery",
        Expr::Exists { .. } => "EXISTS",
        Expr::GroupingSets(_) => "GROUPING SETS",
        Expr::Cube(_) => "CUBE",
        Expr::Rollup(_) => "ROLLUP",
        Expr::SimilarTo { .. } => "SIMILAR TO",
        Expr::ILike { .. } => "ILIKE",
        Expr::RLike { .. } => "the operator RLIKE or REGEXP",
        Expr::Overlay { .. } => "OVERLAY",
        Expr::IsJson { .. } => "IS JSON",
        Expr::AtTimeZone { .. } => "AT TIME ZONE",
        Expr::Collate { .. } => "COLLATE",
        Expr::Cast { .. } | Expr::Convert { .. } => "a conversion other than CAST or TRY_CAST",
        Expr::Interval(_) => "an INTERVAL that is not a literal",
        _ => "this kind of expression",
    }
}
