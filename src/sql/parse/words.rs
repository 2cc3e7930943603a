//! Parsing by plain words, since many of Flink's keywords are none to sqlparser.

use sqlparser::ast::Ident;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::sql::refusal::{At, Refusal};

pub fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}

pub trait Words {
    /// Where the next token is.
    fn at(&self) -> At;
    /// Consumes all of these words, or none.
    fn words(&mut self, phrase: &str) -> bool;
    fn expect_words(&mut self, phrase: &str) -> Result<(), Refusal>;
    /// Unlike the parser's own errors, this does not quote what it found, which may be a secret.
    fn expect(&mut self, token: &Token) -> Result<(), Refusal>;
    fn string(&mut self, purpose: &str) -> Result<String, Refusal>;
    fn name(&mut self) -> Result<Ident, Refusal>;
    fn table_name(&mut self) -> Result<Ident, Refusal>;
    /// `(a, b)`, or nothing.
    fn name_list(&mut self) -> Result<Vec<Ident>, Refusal>;
    /// `(1, 2)`, or nothing.
    fn numbers(&mut self) -> Result<Vec<u64>, Refusal>;
    fn comment(&mut self) -> Result<(), Refusal>;
}

impl Words for Parser<'_> {
    fn at(&self) -> At {
        At::from(self.peek_token_ref().span).or(self.get_current_token().span.end.into())
    }

    fn words(&mut self, phrase: &str) -> bool {
        let found =
            phrase.split(' ').enumerate().all(|(index, word)| is_word(&self.peek_nth_token_ref(index).token, word));
        phrase.split(' ').filter(|_| found).for_each(|_| self.advance_token());
        found
    }

    fn expect_words(&mut self, phrase: &str) -> Result<(), Refusal> {
        if self.words(phrase) { Ok(()) } else { Err(self.at().refuse(format_args!("expected {phrase}"))) }
    }

    fn expect(&mut self, token: &Token) -> Result<(), Refusal> {
        if self.consume_token(token) { Ok(()) } else { Err(self.at().refuse(format_args!("expected `{token}`"))) }
    }

    fn string(&mut self, purpose: &str) -> Result<String, Refusal> {
        match (self.at(), self.next_token().token) {
            (_, Token::SingleQuotedString(text)) => Ok(text),
            (at, _) => Err(at.refuse(format_args!("expected {purpose} in single quotes"))),
        }
    }

    fn name(&mut self) -> Result<Ident, Refusal> {
        let (at, token) = (self.at(), self.next_token());
        match token.token {
            Token::Word(word) => Ok(word.into_ident(token.span)),
            _ => Err(at.refuse("expected a name")),
        }
    }

    fn table_name(&mut self) -> Result<Ident, Refusal> {
        let name = self.name()?;
        if self.consume_token(&Token::Period) {
            return Err(At::from(name.span).unsupported("a name with a catalog or database"));
        }
        Ok(name)
    }

    fn name_list(&mut self) -> Result<Vec<Ident>, Refusal> {
        list(self, Self::name)
    }

    fn numbers(&mut self) -> Result<Vec<u64>, Refusal> {
        list(self, |parser| Ok(parser.parse_literal_uint()?))
    }

    fn comment(&mut self) -> Result<(), Refusal> {
        if self.words("COMMENT") { self.string("the comment").map(drop) } else { Ok(()) }
    }
}

/// Items in parentheses, separated by commas. With no opening parenthesis there are none.
pub fn list<'a, T>(
    parser: &mut Parser<'a>,
    mut item: impl FnMut(&mut Parser<'a>) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let mut items = Vec::new();
    if parser.consume_token(&Token::LParen) {
        while !parser.consume_token(&Token::RParen) {
            items.push(item(parser)?);
            if !parser.consume_token(&Token::Comma) && parser.peek_token_ref().token != Token::RParen {
                return Err(parser.at().refuse("expected `,` or `)`"));
            }
        }
    }
    Ok(items)
}
