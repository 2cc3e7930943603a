//! Splits a script into statements. Queries and expressions are sqlparser's; the DDL is ours.

mod dialect;
mod interval;
mod redact;
mod table;
mod types;
mod words;

use sqlparser::ast::{Ident, Query};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};
pub use table::{ColumnKind, TableDefinition, TableOption};

use self::dialect::FlinkDialect;
use self::words::Words;
use super::Variables;
use super::refusal::{At, Refusal};
use super::resolve::Calls;

/// Of parentheses and subqueries.
const MAX_NESTING: usize = 200;

pub enum Statement {
    Table(Box<TableDefinition>),
    View(View),
    Insert(Insert),
    Drop { name: Ident, if_exists: bool },
    Set(TableOption),
}

pub struct View {
    pub name: Ident,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
}

pub struct Insert {
    pub table: Ident,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
}

pub struct Script {
    pub statements: Vec<Statement>,
    /// What the statements' expressions refer to.
    pub calls: Calls,
    pub redacted: String,
}

pub fn script(text: &str, variables: Variables) -> Result<Script, Refusal> {
    let dialect = FlinkDialect::default();
    let tokens = Tokenizer::new(&dialect, text.strip_prefix('\u{feff}').unwrap_or(text))
        .tokenize_with_location()
        .map_err(|error| At::from(error.location).refuse(error.message))?;
    tokens.iter().try_for_each(check_token)?;
    let redacted = redact::script(&tokens);
    let mut parser = Parser::new(&dialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let mut statements = Vec::new();
    loop {
        while parser.consume_token(&Token::SemiColon) || parser.words("EXECUTE") || parser.words("STATEMENT SET BEGIN")
        {
        }
        let start = parser.at();
        if parser.peek_token_ref().token == Token::EOF {
            return Ok(Script { statements, calls: dialect.calls.take(), redacted });
        }
        // All the INSERTs of a script are one job, so a statement set adds nothing.
        if !parser.words("BEGIN STATEMENT SET") && !parser.words("END") {
            statements
                .push(statement(&mut parser, variables).map_err(|refusal| refusal.or_at(parser.at()).or_at(start))?);
        }
        match &parser.peek_token_ref().token {
            Token::SemiColon | Token::EOF => {}
            Token::Word(word) => {
                return Err(parser
                    .at()
                    .refuse(format_args!("{word} is not supported here, or a `;` is missing before it")));
            }
            _ => return Err(parser.at().refuse("expected `;` at the end of the statement")),
        }
    }
}

fn check_token(token: &TokenWithSpan) -> Result<(), Refusal> {
    let at = At::from(token.span);
    match &token.token {
        // A hint can change what a table reads, so it must not pass for a comment.
        Token::Whitespace(Whitespace::MultiLineComment(text)) if text.starts_with('+') => {
            Err(at.unsupported("a SQL hint"))
        }
        Token::DoubleQuotedString(_) => {
            Err(at.refuse("double quotes mean nothing in Flink SQL: write 'text' or `name`"))
        }
        Token::Char(quote @ ('‘' | '’' | '“' | '”')) => {
            Err(at.refuse(format_args!("the typographic quote {quote} must be a plain '")))
        }
        Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("MATCH_RECOGNIZE") => {
            Err(at.unsupported("MATCH_RECOGNIZE"))
        }
        _ => Ok(()),
    }
}

fn statement(parser: &mut Parser, variables: Variables) -> Result<Statement, Refusal> {
    let at = parser.at();
    let first = parser.peek_token_ref().token.clone();
    if parser.words("INSERT INTO") {
        let table = parser.table_name()?;
        let is_query =
            |token: &Token| words::is_word(token, "SELECT") || words::is_word(token, "WITH") || *token == Token::LParen;
        let columns = if is_query(&parser.peek_nth_token_ref(1).token) { Vec::new() } else { parser.name_list()? };
        return Ok(Statement::Insert(Insert { table, columns, query: parser.parse_query()? }));
    }
    if parser.words("SET") {
        return table::option(parser, variables).map(Statement::Set);
    }
    let (create, drop) = (parser.words("CREATE"), parser.words("DROP"));
    parser.words("TEMPORARY");
    if drop && (parser.words("TABLE") || parser.words("VIEW")) {
        return Ok(Statement::Drop { if_exists: parser.words("IF EXISTS"), name: parser.table_name()? });
    }
    if create && parser.words("TABLE") {
        return table::definition(parser, variables).map(|table| Statement::Table(Box::new(table)));
    }
    if create && parser.words("VIEW") {
        let (if_not_exists, name, columns) = (parser.words("IF NOT EXISTS"), parser.table_name()?, parser.name_list()?);
        parser.comment()?;
        parser.expect_words("AS")?;
        return Ok(Statement::View(View { name, if_not_exists, columns, query: parser.parse_query()? }));
    }
    let next = parser.peek_nth_token_ref(usize::from(!create && !drop)).token.clone();
    Err(match (first, next) {
        (select, _) if words::is_word(&select, "SELECT") || words::is_word(&select, "WITH") => {
            at.refuse("a SELECT by itself is not supported: write its result to a table with INSERT INTO")
        }
        (Token::Word(first), Token::Word(next)) if next.keyword != sqlparser::keywords::Keyword::NoKeyword => {
            at.unsupported(format_args!("the statement {} {}", first.value.to_uppercase(), next.value.to_uppercase()))
        }
        (Token::Word(first), _) => at.unsupported(format_args!("the statement {}", first.value.to_uppercase())),
        _ => at.refuse("expected a statement, such as CREATE TABLE or INSERT INTO"),
    })
}
