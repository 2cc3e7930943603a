//! A script as it may be stored: without its comments, and without any option's value that could be a secret.

use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

/// An unused table can have any connector, so only the values of options that start so are kept.
const HARMLESS: &[&str] = &[
    "connector",
    "topic",
    "format",
    "key.f",
    "value.f",
    "json.",
    "key.json.",
    "value.json.",
    "avro.",
    "key.avro.",
    "value.avro.",
    "scan.",
    "sink.",
    "pipeline.name",
    "table.",
    "properties.bootstrap.servers",
    "properties.group.id",
];

pub fn script(tokens: &[TokenWithSpan]) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let mut script = String::new();
    // The two tokens before this one, white space aside.
    let mut before: [Option<&Token>; 2] = [None; 2];
    for TokenWithSpan { token, .. } in tokens {
        script += &match (before, token) {
            (_, Token::Whitespace(Whitespace::SingleLineComment { comment, .. })) => comment.matches('\n').collect(),
            (_, Token::Whitespace(Whitespace::MultiLineComment(_))) => " ".into(),
            ([Some(Token::SingleQuotedString(key)), Some(Token::Eq)], Token::SingleQuotedString(_))
                if !HARMLESS.iter().any(|start| key.starts_with(start)) =>
            {
                quoted("(hidden)")
            }
            (_, Token::SingleQuotedString(text)) => quoted(text),
            _ => token.to_string(),
        };
        if !matches!(token, Token::Whitespace(_)) {
            before = [before[1], Some(token)];
        }
    }
    script
}
