//! Looks up a table's options, and refuses by name those that cannot be honoured.

use std::time::Duration;

use crate::error::suggestion;
use crate::settings::parse_duration;
use crate::sql::parse::{TableDefinition, TableOption};
use crate::sql::refusal::{At, Refusal};

const HONOURED: &[&str] = &[
    "connector",
    "topic",
    "format",
    "key.format",
    "key.fields",
    "key.fields-prefix",
    "value.format",
    "value.fields-include",
    "properties.bootstrap.servers",
    "scan.startup.mode",
    "scan.startup.specific-offsets",
    "scan.startup.timestamp-millis",
    "scan.bounded.mode",
    "scan.bounded.specific-offsets",
    "scan.bounded.timestamp-millis",
    "scan.topic-partition-discovery.interval",
    "scan.watermark.idle-timeout",
    "sink.partitioner",
    "sink.delivery-guarantee",
];

/// They tune what Semel does in another way, and change no result.
const NEEDLESS: &[&str] = &[
    "scan.parallelism",
    "scan.watermark.emit.strategy",
    "scan.watermark.alignment.group",
    "scan.watermark.alignment.max-drift",
    "scan.watermark.alignment.update-interval",
    "sink.parallelism",
    "sink.buffer-flush.interval",
    "sink.buffer-flush.max-rows",
    "sink.semantic",
    "sink.transactional-id-prefix",
    "sink.transaction-naming-strategy",
];

pub struct Options<'a>(&'a TableDefinition);

impl<'a> Options<'a> {
    pub fn new(table: &'a TableDefinition) -> Self {
        Self(table)
    }

    /// Of an option that is given twice, the last counts.
    pub fn get(&self, key: &str) -> Option<&'a TableOption> {
        self.0.options.iter().rfind(|option| option.key == key)
    }

    pub fn require(&self, key: &str) -> Result<&'a TableOption, Refusal> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    /// Blames a misspelling of it, if there is one.
    pub fn missing(&self, key: &str) -> Refusal {
        match self.0.options.iter().find(|option| !is_known(&option.key) && !suggestion(&option.key, [key]).is_empty())
        {
            Some(option) => unknown(option, [key]),
            None => At::from(self.0.name.span)
                .refuse(format_args!("the table `{}` needs the option '{key}'", self.0.name.value)),
        }
    }

    pub fn choice(&self, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>, Refusal> {
        let find = |text: &str| choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text));
        self.get(key).map(|option| parse(option, &format!("one of '{}'", choices.join("', '")), find)).transpose()
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool, Refusal> {
        Ok(self.choice(key, &["true", "false"])?.map_or(default, |choice| choice == "true"))
    }

    pub fn refuse_unknown(&self, format_options: &[String]) -> Result<(), Refusal> {
        let is_unknown = |option: &&TableOption| {
            !is_known(&option.key) && !option.key.starts_with("properties.") && !format_options.contains(&option.key)
        };
        let known = HONOURED.iter().chain(NEEDLESS).copied().chain(format_options.iter().map(String::as_str));
        self.0.options.iter().find(is_unknown).map_or(Ok(()), |option| Err(unknown(option, known)))
    }
}

fn is_known(key: &str) -> bool {
    HONOURED.contains(&key) || NEEDLESS.contains(&key)
}

fn unknown<'a>(option: &TableOption, known: impl IntoIterator<Item = &'a str>) -> Refusal {
    option.at.refuse(format_args!("the option '{}' is not supported{}", option.key, suggestion(&option.key, known)))
}

/// For an option whose value is no secret, since the error quotes it.
pub fn parse<T>(option: &TableOption, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Refusal> {
    parse(option.value.trim())
        .ok_or_else(|| option.at.refuse(format_args!("'{}' is '{}', but must be {expected}", option.key, option.value)))
}

/// Zero turns the thing off, and is `None`.
pub fn duration(option: &TableOption) -> Result<Option<Duration>, Refusal> {
    parse(option, "a time such as '30 s'", parse_duration)
        .map(|duration| Some(duration).filter(|duration| !duration.is_zero()))
}

/// Items separated by `;`.
pub fn list(text: &str) -> Vec<String> {
    text.split(';').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
}
