//! The operations of a script, each standing in the syntax tree as a numbered call.

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, ObjectName,
};

use crate::data::Type;
use crate::expr::Cast;
use crate::operators::aggregate;
use crate::sql::refusal::At;

/// No name in a script has this quote.
const QUOTE: char = '[';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Literal(Literal),
    /// A scalar function or operator, by its own name.
    Function(&'static str),
    Cast(Cast),
    Field(String),
    Aggregate(aggregate::Function),
    /// A column of a tumbling window, from a time, a size and perhaps an offset.
    Window(WindowPart),
    /// `TUMBLE_START` and its like, of a [`WindowPart::Group`].
    OfGroupWindow(WindowPart),
    /// A last key of every `GROUP BY`, which no query selects. It keeps DataFusion from knowing a result's
    /// key, and so from grouping by further columns that depend on it, which Flink does not do.
    EndOfKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// As it was written, since that decides its type.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    /// Such as `DATE '2024-01-31'`.
    Typed(Type, String),
    Interval(Type, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowPart {
    Start,
    End,
    /// Its last millisecond, which is an event time.
    Time,
    /// The whole of `GROUP BY TUMBLE(…)`, held as its end.
    Group,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub operation: Operation,
    pub at: At,
}

#[derive(Debug, Default)]
pub struct Calls(Vec<Site>);

impl Calls {
    pub fn add(&mut self, operation: Operation, at: At, args: Vec<Expr>) -> Expr {
        self.0.push(Site { operation, at });
        let args = args.into_iter().map(|arg| FunctionArg::Unnamed(FunctionArgExpr::Expr(arg))).collect();
        Expr::Function(Function {
            name: ObjectName::from(vec![Ident::with_quote(QUOTE, (self.0.len() - 1).to_string())]),
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(FunctionArgumentList {
                duplicate_treatment: None,
                args,
                clauses: Vec::new(),
            }),
            within_group: Vec::new(),
            filter: None,
            null_treatment: None,
            over: None,
        })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The site of a name that [`Self::add`] made.
    pub fn named(&self, name: &Ident) -> Option<&Site> {
        self.numbered(&name.value).filter(|_| name.quote_style == Some(QUOTE))
    }

    pub fn numbered(&self, number: &str) -> Option<&Site> {
        self.0.get(number.parse::<usize>().ok()?)
    }
}
