//! Layers the places where settings come from. The last wins, and an unknown key is an error.

use std::path::PathBuf;

use config::{Config, ConfigError, File, FileFormat, Source, ValueKind};

use super::Settings;
use super::values::Value;
use crate::error::{Context, Error, Result, suggestion};

const PREFIX: &str = "SEMEL_";

/// From the weakest to the strongest.
#[derive(Default)]
pub struct Sources {
    /// What the script's `SET` statements give, under our keys.
    pub script: Vec<(String, String)>,
    pub file: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
    pub command_line: Vec<(String, String)>,
}

impl Sources {
    pub fn load(&self) -> Result<Settings> {
        let mut builder = Config::builder();
        for (key, value) in &self.script {
            builder = builder.set_default(key, value.as_str()).or_invalid(key)?;
        }
        if let Some(path) = &self.file {
            let place = format!("the settings file {}", path.display());
            let file = File::from_str(&std::fs::read_to_string(path).or_invalid(&place)?, FileFormat::Toml);
            check_table("", file.collect().or_invalid(&place)?).map_err(|error| error.within(&place))?;
            builder = builder.add_source(file);
        }
        for (variable, value) in &self.environment {
            if let Some(key) = key_of_variable(variable)? {
                builder = builder.set_override(key, value.as_str()).or_invalid(variable)?;
            }
        }
        for (key, value) in &self.command_line {
            builder = builder.set_override(known(key)?, value.as_str()).or_invalid(key)?;
        }
        let settings = Settings::read(&builder.build().or_invalid("the settings")?)?;
        settings.validate()?;
        Ok(settings)
    }
}

fn keys() -> impl Iterator<Item = &'static str> {
    Settings::ALL.iter().map(|setting| setting.key)
}

fn known(key: &str) -> Result<&'static str> {
    keys()
        .find(|known| *known == key)
        .ok_or_else(|| Error::invalid(format_args!("unknown setting `{key}`{}", suggestion(key, keys()))))
}

fn check_table(prefix: &str, table: config::Map<String, config::Value>) -> Result<()> {
    table.into_iter().try_for_each(|(name, value)| match value.kind {
        ValueKind::Table(inner) => check_table(&format!("{prefix}{name}."), inner),
        _ => known(&format!("{prefix}{name}")).map(drop),
    })
}

/// `SEMEL_JOB_KEY_GROUPS` is `job.key_groups`. Scripts and Kubernetes use the prefix too, so a
/// variable is an unknown setting only if it starts like one or nearly is one.
fn key_of_variable(variable: &str) -> Result<Option<&'static str>> {
    let Some(name) = variable.strip_prefix(PREFIX) else { return Ok(None) };
    let name = name.replace("__", "_").to_uppercase();
    let spelled = |key: &str| key.replace('.', "_").to_uppercase();
    if let Some(key) = keys().find(|key| spelled(key) == name) {
        return Ok(Some(key));
    }
    let in_section =
        keys().filter_map(|key| key.split_inclusive('.').next()).any(|section| name.starts_with(&spelled(section)));
    let variables: Vec<_> = keys().map(|key| format!("{PREFIX}{}", spelled(key))).collect();
    if !in_section && variables.iter().all(|known| strsim::damerau_levenshtein(known, variable) > 2) {
        return Ok(None);
    }
    let hint = suggestion(variable, variables.iter().map(String::as_str));
    Err(Error::invalid(format_args!("the environment variable `{variable}` is not a setting{hint}")))
}

pub(super) fn value<T: Value>(config: &Config, key: &str, default: &str) -> Result<T> {
    let text = match config.get_string(key) {
        Err(ConfigError::NotFound(_)) => default.to_owned(),
        given => given.or_invalid(format_args!("the setting `{key}`"))?,
    };
    T::parse(text.trim())
        .map_err(|expected| Error::invalid(format_args!("the setting `{key}` is {text:?}, but must be {expected}")))
}
