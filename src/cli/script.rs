//! The arguments that name a job, and the reading of its script and settings.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use crate::checkpoint::{Consent, Store};
use crate::error::{Context, Error, Result};
use crate::job::{Job, StartingPoint};
use crate::settings::{Settings, Sources};
use crate::sql::{self, MAX_SCRIPT_BYTES, Plan};

#[derive(Args)]
pub struct Script {
    /// The Flink SQL script
    #[arg(value_name = "JOB.sql")]
    path: PathBuf,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A setting, which overrides the file and SEMEL_* variables
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

#[derive(Args, Default)]
pub struct Resume {
    /// Start from this savepoint or checkpoint manifest, unless the job has a newer checkpoint
    #[arg(long, value_name = "PATH")]
    from_savepoint: Option<String>,
    /// Start from it even so, and write again all output since
    #[arg(long, requires = "from_savepoint")]
    rewind: bool,
    /// Accept an edit that adds state, which starts empty
    #[arg(long)]
    allow_new_state: bool,
    /// Accept an edit that discards stored state
    #[arg(long)]
    allow_dropped_state: bool,
}

impl Script {
    pub fn load(&self) -> Result<(Plan, Settings)> {
        let mut bytes = Vec::new();
        let read =
            File::open(&self.path).and_then(|file| file.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.or_invalid(self.path.display())?;
        let plan = sql::plan(&self.path.display().to_string(), &bytes, &|name| std::env::var(name).ok())?;
        let pair = |setting: &String| {
            let (key, value) = setting.split_once('=').ok_or_else(|| Error::invalid("--set takes KEY=VALUE"))?;
            Ok((key.trim().into(), value.into()))
        };
        let environment =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let sources = Sources {
            script: plan.settings.clone(),
            file: self.config.clone(),
            environment: environment.collect(),
            command_line: self.set.iter().map(pair).collect::<Result<_>>()?,
        };
        sources.load().map(|settings| (plan, settings))
    }
}

impl Resume {
    pub async fn job(&self, (plan, settings): (Plan, Settings)) -> Result<Job> {
        let store = Store::open(&settings.checkpoint.dir).map_err(|error| error.within("`checkpoint.dir`"))?;
        let consent = Consent { new_state: self.allow_new_state, dropped_state: self.allow_dropped_state };
        let job = Job::new(plan, settings, &store, consent)?;
        if let Some(path) = &self.from_savepoint {
            let start = StartingPoint::open(path, self.rewind, &job.settings).await?;
            *job.starting_point.lock() = Some(Arc::new(start));
        }
        Ok(job)
    }
}
