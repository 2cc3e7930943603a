//! Which stored state belongs to which operator, also after the script was edited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::state::StateId;

/// The state that an operator of the plan needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateSpec {
    /// What is computed. State carries over only to the same identity.
    pub identity: String,
    /// Tells apart operators of one identity, the strongest clue first. These may change.
    pub clues: Vec<String>,
    /// The parts of each value, such as aggregates, which can be added and dropped one by one.
    pub parts: Vec<String>,
    /// The identity of the state whose updates this follows. Neither can start empty without the other.
    pub follows: Option<String>,
    /// How the operator reads its keys and values.
    pub schema: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateEntry {
    pub id: StateId,
    #[serde(flatten)]
    pub spec: StateSpec,
    /// What marks each part in a stored value. A dropped part's tag is never given out again.
    pub tags: BTreeMap<String, u16>,
    next_tag: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    /// In the order of the plan's specs.
    pub entries: Vec<StateEntry>,
    next_id: StateId,
}

/// What the user has agreed that an edit may do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent {
    pub new_state: bool,
    pub dropped_state: bool,
}

#[derive(Debug, Default)]
pub struct Reconciled {
    pub catalog: Catalog,
    pub carried: Vec<String>,
    pub started_empty: Vec<String>,
    pub dropped: Vec<String>,
    pub dropped_ids: Vec<StateId>,
}

fn next(counter: &mut u16) -> Result<u16> {
    let taken = *counter;
    *counter = taken.checked_add(1).ok_or_else(|| Error::state("the job has used up its 65,535 ids for state"))?;
    Ok(taken)
}

impl Catalog {
    /// Gives each spec the entry that it had, or a new one.
    pub fn reconcile(&self, specs: &[StateSpec]) -> Result<Reconciled> {
        let (matches, unmatched) = self.match_up(specs);
        let mut result = Reconciled::default();
        result.catalog.next_id = self.next_id;
        for (spec, old) in specs.iter().zip(matches) {
            let mut entry = match old {
                Some(old) => StateEntry { spec: spec.clone(), ..old.clone() },
                None => StateEntry {
                    id: next(&mut result.catalog.next_id)?,
                    spec: spec.clone(),
                    tags: BTreeMap::new(),
                    next_tag: 0,
                },
            };
            if old.is_some() { &mut result.carried } else { &mut result.started_empty }.push(spec.identity.clone());
            let describe = |part: &String| format!("{part} of {}", spec.identity);
            result.dropped.extend(
                entry.tags.extract_if(.., |part, _| !spec.parts.contains(part)).map(|(part, _)| describe(&part)),
            );
            for part in &spec.parts {
                if !entry.tags.contains_key(part) {
                    entry.tags.insert(part.clone(), next(&mut entry.next_tag)?);
                    result.started_empty.extend(old.map(|_| describe(part)));
                }
            }
            result.catalog.entries.push(entry);
        }
        let is_new = |identity: &String| result.started_empty.contains(identity);
        let kept = |identity: &&String| result.carried.contains(identity);
        if let Some((spec, upstream)) = specs
            .iter()
            .find_map(|spec| Some((spec, spec.follows.as_ref().filter(kept)?)).filter(|_| is_new(&spec.identity)))
        {
            return Err(Error::state(format_args!(
                "{} cannot start empty while {upstream} keeps its state: it would be told to take back rows that it never \
                 had. Undo the edit, or run it as a new job under another name",
                spec.identity
            )));
        }
        for old in unmatched {
            let rivals = specs.iter().any(|spec| spec.identity == old.spec.identity);
            let note =
                if rivals { " (several operators compute this, and none clearly continues this one)" } else { "" };
            result.dropped.push(format!("{}{note}", old.spec.identity));
            result.dropped_ids.push(old.id);
        }
        Ok(result)
    }

    /// Pairs specs with entries where there is no doubt, by ever weaker likeness.
    fn match_up(&self, specs: &[StateSpec]) -> (Vec<Option<&StateEntry>>, Vec<&StateEntry>) {
        let mut free: Vec<_> = self.entries.iter().collect();
        let mut take = |wanted: &dyn Fn(&StateSpec) -> bool, only: bool| {
            let found: Vec<_> = (0..free.len()).filter(|&index| wanted(&free[index].spec)).collect();
            found.first().filter(|_| !only || found.len() == 1).map(|&index| free.remove(index))
        };
        let mut matches: Vec<_> = specs.iter().map(|spec| take(&|old| old == spec, false)).collect();
        let clues = specs.iter().map(|spec| spec.clues.len()).max().unwrap_or(0);
        // Past the last clue, the identity alone decides.
        for clue in 0..=clues {
            for (index, spec) in specs.iter().enumerate() {
                let alike = |other: &StateSpec| {
                    other.identity == spec.identity && other.clues.get(clue) == spec.clues.get(clue)
                };
                let rivals =
                    specs.iter().zip(&matches).filter(|(other, found)| found.is_none() && alike(other)).count();
                if matches[index].is_none() && rivals == 1 {
                    matches[index] = take(&alike, true);
                }
            }
        }
        (matches, free)
    }
}

impl Reconciled {
    /// Refuses an edit that would lose state, or start it empty, without the user's word.
    pub fn require(&self, consent: Consent) -> Result<()> {
        let mut message = String::new();
        let mut flags = Vec::new();
        for (states, agreed, effect, flag) in [
            (&self.dropped, consent.dropped_state, "would be discarded", "--allow-dropped-state"),
            (&self.started_empty, consent.new_state, "would start empty", "--allow-new-state"),
        ] {
            if !agreed && !states.is_empty() {
                message += &format!("\nThis state {effect}:\n  {}", states.join("\n  "));
                flags.push(flag);
            }
        }
        if flags.is_empty() {
            return Ok(());
        }
        Err(Error::state(format_args!(
            "the script does not fit the job's stored state, and nothing was written.{message}\n\
             Undo the edit, or accept this with {}, or run it as a new job under another name.",
            flags.join(" and ")
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(identity: &str, clues: [&str; 2], parts: &[&str]) -> StateSpec {
        let strings = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect();
        StateSpec {
            identity: identity.into(),
            clues: strings(&clues),
            parts: strings(parts),
            follows: None,
            schema: serde_json::Value::Null,
        }
    }

    fn catalog(specs: &[StateSpec]) -> Catalog {
        Catalog::default().reconcile(specs).unwrap().catalog
    }

    #[test]
    fn a_part_that_comes_back_does_not_read_its_old_values() {
        let first = catalog(&[spec("by key", ["", ""], &["SUM", "MAX"])]);
        let second = first.reconcile(&[spec("by key", ["", ""], &["SUM"])]).unwrap();
        assert_eq!(second.dropped, ["MAX of by key"]);
        let third = second.catalog.reconcile(&[spec("by key", ["", ""], &["MAX", "SUM"])]).unwrap();
        assert_eq!(third.started_empty, ["MAX of by key"]);
        assert_eq!(third.catalog.entries[0].tags, [("MAX".into(), 2), ("SUM".into(), 0)].into());
        assert!(third.require(Consent::default()).unwrap_err().to_string().contains("--allow-new-state"));
        assert!(third.require(Consent { new_state: true, dropped_state: false }).is_ok());
    }

    #[test]
    fn twins_follow_their_clues_and_are_refused_when_none_is_left() {
        let old = catalog(&[spec("by key", ["x > 1", "a"], &[]), spec("by key", ["x > 2", "b"], &[])]);
        let swapped =
            old.reconcile(&[spec("by key", ["x > 5", "b"], &[]), spec("by key", ["x > 6", "a"], &[])]).unwrap();
        assert_eq!(swapped.catalog.entries.iter().map(|entry| entry.id).collect::<Vec<_>>(), [1, 0]);
        let unclear =
            old.reconcile(&[spec("by key", ["x > 5", "c"], &[]), spec("by key", ["x > 6", "d"], &[])]).unwrap();
        assert_eq!(unclear.dropped_ids, [0, 1]);
        assert!(unclear.require(Consent::default()).unwrap_err().to_string().contains("none clearly continues"));
    }
}
