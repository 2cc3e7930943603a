//! `semel check`. It needs no broker.

use super::say;
use super::script::{Resume, Script};
use crate::error::Result;
use crate::sql;

pub async fn check(script: &Script, resume: &Resume) -> Result<()> {
    let (plan, settings) = script.load()?;
    say(sql::explain(&plan));
    if settings.job.name.is_none() {
        say("\nThe script can run once the job has a name: add SET 'pipeline.name' = '…'; or pass --set job.name=…");
        return Ok(());
    }
    let job = resume.job((plan, settings)).await?;
    let (own, start) = (job.home.newest().await?, job.starting_point.lock().clone());
    let savepoint = start.as_ref().map_or(Ok(None), |start| start.choose(own.as_ref(), &job.settings))?;
    let Some((last, store)) = savepoint
        .map(|savepoint| (&savepoint.manifest, &savepoint.store))
        .or(own.as_ref().map(|own| (own, &job.home.job)))
    else {
        say(format_args!("\nThere is no checkpoint in {}, so the job starts empty.", job.home.job));
        return Ok(());
    };
    let reconciled = job.reconcile(Some(last))?;
    say(format_args!("\nState, against checkpoint {} in {store}:", last.id));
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
