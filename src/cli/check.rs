//! `semel check`. It needs no broker.

use super::say;
use super::script::{Edits, Script};
use crate::error::Result;
use crate::sql;

pub async fn check(script: &Script, edits: &Edits) -> Result<()> {
    let (plan, settings) = script.load()?;
    say(sql::explain(&plan));
    if settings.job.name.is_none() {
        say("\nThe script can run once the job has a name: add SET 'pipeline.name' = '…'; or pass --set job.name=…");
        return Ok(());
    }
    let job = edits.job((plan, settings))?;
    let Some(last) = job.home.newest().await? else {
        say(format_args!("\nThere is no checkpoint in {}, so the job starts empty.", job.home.job));
        return Ok(());
    };
    let reconciled = job.reconcile(Some(&last))?;
    say(format_args!("\nState, against checkpoint {} in {}:", last.id, job.home.job));
    for (verdict, states) in [
        ("carries over", &reconciled.carried),
        ("starts empty", &reconciled.started_empty),
        ("is discarded", &reconciled.dropped),
    ] {
        for state in states {
            say(format_args!("  {verdict}: {state}"));
        }
    }
    reconciled.require(job.consent)
}
