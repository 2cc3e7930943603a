//! What Flink's expressions have beyond sqlparser's: its types in casts, its intervals, and `TABLE t`.

use std::cell::RefCell;

use sqlparser::ast::{Expr, Ident};
use sqlparser::dialect::Dialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::words::{Words, is_word};
use super::{interval, types};
use crate::sql::refusal::Refusal;
use crate::sql::resolve::{Calls, Literal, Operation};

const TRIM_SIDES: [(&str, &str); 3] = [("BOTH", "TRIM"), ("LEADING", "LTRIM"), ("TRAILING", "RTRIM")];

#[derive(Debug, Default)]
pub struct FlinkDialect {
    pub calls: RefCell<Calls>,
}

impl FlinkDialect {
    fn prefix(&self, parser: &mut Parser) -> Result<Option<Expr>, Refusal> {
        let (at, [first, second, third, fourth]) = (parser.at(), parser.peek_tokens());
        let (operation, args) = match second {
            Token::LParen if is_word(&first, "CAST") || is_word(&first, "TRY_CAST") => {
                parser.advance_token();
                parser.advance_token();
                let value = parser.parse_expr()?;
                parser.expect_words("AS")?;
                let cast = types::cast(parser, is_word(&first, "TRY_CAST"))?;
                parser.expect(&Token::RParen)?;
                (Operation::Cast(cast), vec![value])
            }
            Token::SingleQuotedString(_) | Token::Minus | Token::Number(..) if parser.words("INTERVAL") => {
                let (ty, value) = interval::literal(parser)?;
                (Operation::Literal(Literal::Interval(ty, value)), Vec::new())
            }
            // sqlparser wants the characters to trim before FROM.
            Token::LParen
                if is_word(&first, "TRIM")
                    && is_word(&fourth, "FROM")
                    && let Some((_, name)) = TRIM_SIDES.iter().find(|(side, _)| is_word(&third, side)) =>
            {
                (0..4).for_each(|_| parser.advance_token());
                let value = parser.parse_expr()?;
                parser.expect(&Token::RParen)?;
                (Operation::Function(name), vec![value])
            }
            Token::LBracket if is_word(&first, "MAP") => return Err(at.unsupported("MAP[…]")),
            Token::Word(_) if parser.words("TABLE") => {
                let value = Box::new(Expr::Identifier(parser.table_name()?));
                if parser.words("PARTITION BY") {
                    return Err(at.unsupported("a table function with PARTITION BY, such as SESSION,"));
                }
                return Ok(Some(Expr::Prefixed { prefix: Ident::new("TABLE"), value }));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.calls.borrow_mut().add(operation, at, args)))
    }
}

impl Dialect for FlinkDialect {
    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '$')
    }

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '`'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    // These three are read only so that they can be refused by name.
    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_table_versioning(&self) -> bool {
        true
    }

    fn supports_values_as_table_factor(&self) -> bool {
        true
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        self.prefix(parser).map_err(Into::into).transpose()
    }
}
