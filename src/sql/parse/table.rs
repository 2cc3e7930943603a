//! `CREATE TABLE`.

use sqlparser::ast::{Expr, Ident};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::types;
use super::words::{Words, list};
use crate::data::Field;
use crate::sql::Variables;
use crate::sql::refusal::{At, Refusal};

pub struct TableDefinition {
    pub name: Ident,
    pub if_not_exists: bool,
    pub columns: Vec<(Ident, ColumnKind)>,
    /// The event time column, and the expression.
    pub watermark: Option<(Ident, Expr)>,
    pub primary_key: Vec<Ident>,
    pub options: Vec<TableOption>,
}

pub enum ColumnKind {
    Physical(Field),
    Metadata { field: Field, key: String, is_virtual: bool },
    Computed(Box<Expr>),
}

/// Also a `SET`. It has no `Debug`, since the value may be a secret.
pub struct TableOption {
    pub at: At,
    pub key: String,
    pub value: String,
}

/// What follows the words `CREATE TABLE`.
pub fn definition(parser: &mut Parser, variables: Variables) -> Result<TableDefinition, Refusal> {
    let (if_not_exists, name) = (parser.words("IF NOT EXISTS"), parser.table_name()?);
    let mut table = TableDefinition {
        name,
        if_not_exists,
        columns: Vec::new(),
        watermark: None,
        primary_key: Vec::new(),
        options: Vec::new(),
    };
    list(parser, |parser| element(parser, &mut table))?;
    parser.comment()?;
    if parser.words("WITH") {
        table.options = list(parser, |parser| option(parser, variables))?;
    }
    let at = parser.at();
    for (words, name) in [
        ("PARTITIONED BY", "PARTITIONED BY"),
        ("DISTRIBUTED", "DISTRIBUTED BY"),
        ("LIKE", "CREATE TABLE LIKE"),
        ("AS", "CREATE TABLE AS"),
    ] {
        if parser.words(words) {
            return Err(at.unsupported(name));
        }
    }
    for (index, (name, _)) in table.columns.iter().enumerate() {
        if table.columns[..index].iter().any(|(earlier, _)| earlier.value == name.value) {
            return Err(At::from(name.span).refuse(format_args!("the column `{}` is declared twice", name.value)));
        }
    }
    for key in &table.primary_key {
        match table.columns.iter_mut().find(|(name, _)| name.value == key.value) {
            Some((_, ColumnKind::Physical(field))) => field.nullable = false,
            _ => {
                return Err(At::from(key.span).refuse(format_args!(
                    "`{}` is not a physical column, so it cannot be in the PRIMARY KEY",
                    key.value
                )));
            }
        }
    }
    Ok(table)
}

fn element(parser: &mut Parser, table: &mut TableDefinition) -> Result<(), Refusal> {
    let at = parser.at();
    if parser.words("WATERMARK FOR") {
        let column = parser.name()?;
        parser.expect_words("AS")?;
        return match table.watermark.replace((column, parser.parse_expr()?)) {
            None => Ok(()),
            Some(_) => Err(at.refuse("a table has only one WATERMARK")),
        };
    }
    if primary_key(parser, table, None)? {
        return Ok(());
    }
    let name = parser.name()?;
    let kind = if parser.words("AS") {
        ColumnKind::Computed(Box::new(parser.parse_expr()?))
    } else {
        let field = types::field(parser, &name.value)?;
        if parser.words("METADATA") {
            let key =
                if parser.words("FROM") { parser.string("the name of the metadata")? } else { name.value.clone() };
            ColumnKind::Metadata { field, key, is_virtual: parser.words("VIRTUAL") }
        } else {
            primary_key(parser, table, Some(&name))?;
            ColumnKind::Physical(field)
        }
    };
    table.columns.push((name, kind));
    parser.comment()
}

/// Whether there was one: that of a `column`, or one with a list of columns.
fn primary_key(parser: &mut Parser, table: &mut TableDefinition, column: Option<&Ident>) -> Result<bool, Refusal> {
    let at = parser.at();
    if parser.words("CONSTRAINT") {
        parser.name()?;
        parser.expect_words("PRIMARY KEY")?;
    } else if !parser.words("PRIMARY KEY") {
        return Ok(false);
    }
    if !table.primary_key.is_empty() {
        return Err(at.refuse("a table has only one PRIMARY KEY"));
    }
    table.primary_key = column.map_or_else(|| parser.name_list(), |column| Ok(vec![column.clone()]))?;
    parser.expect_words("NOT ENFORCED").map(|()| true)
}

/// `'key' = 'value'`
pub fn option(parser: &mut Parser, variables: Variables) -> Result<TableOption, Refusal> {
    let (at, key) = (parser.at(), parser.string("the name of an option")?);
    parser.expect(&Token::Eq)?;
    let value = parser.string("the option's value")?;
    // Only now, with the script split into tokens, so that a variable's value stays text.
    let value = substitute(&value, variables)
        .map_err(|name| at.refuse(format_args!("the environment variable {name} is not set")))?;
    Ok(TableOption { at, key: key.trim().into(), value })
}

/// Replaces each `${NAME}`. The error is a name that has no value.
fn substitute(mut text: &str, variables: Variables) -> Result<String, String> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once("${") {
        result += before;
        let is_name =
            |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let (value, rest) = match after.split_once('}').filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => (variables(name).ok_or(name)?, rest),
            None => ("${".into(), after),
        };
        result += &value;
        text = rest;
    }
    Ok(result + text)
}
