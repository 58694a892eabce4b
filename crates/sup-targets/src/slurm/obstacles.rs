//! The steps that slurmdbd is sure to refuse or to misread. A dry run fails for them as a sync does,
//! and a sync does not try them, so they spoil no call that they would share with others.

use std::collections::{BTreeMap, BTreeSet};

use sup_io::subprocess::ProgramError;

use super::desired::Desired;
use super::limits::{self, DEFAULT_QOS, QOS, UNSET};
use super::names::Label;
use super::sacctmgr::Sacctmgr;
use super::state::State;
use super::step::{Action, Step};

const UNSTORABLE: &str = "the character set of slurmdbd's database cannot hold such a name. \
    Rename the user, or convert the database to utf8mb4";
const RULES: &str = "[target.slurm.accounts]";

#[derive(Default)]
pub struct Obstacles {
    /// What is wrong with a setting of a rule, by its key and value.
    pub flaws: BTreeMap<(&'static str, String), String>,
    unstorable: BTreeSet<String>,
}

impl Obstacles {
    pub fn find(
        desired: &Desired,
        state: &State,
        sacctmgr: &Sacctmgr<'_>,
    ) -> Result<Self, ProgramError> {
        let people = desired.people.iter();
        let newcomers = people.filter(|(name, person)| {
            !name.is_ascii() && person.skip_reason.is_none() && !state.users.contains_key(*name)
        });
        Ok(Self {
            flaws: flaws(sacctmgr)?,
            unstorable: unstorable(newcomers.map(|it| it.0).collect(), sacctmgr)?,
        })
    }

    pub fn to(&self, step: &Step, desired: &Desired, state: &State) -> Option<&str> {
        let flaw = |account: &Label, is_set: &dyn Fn(&str) -> bool| {
            let values = &desired.accounts.get(account)?.values;
            let mut set = values.iter().filter(|it| is_set(it.0));
            set.find_map(|(key, value)| Some(&**self.flaws.get(&(*key, value.clone()))?))
        };
        let is_unstorable = |name| self.unstorable.contains(name).then_some(UNSTORABLE);
        match &step.action {
            Action::AddAccount(..) => flaw(&Label::listed(&step.name), &|_| true),
            Action::SetAccount(values) => {
                let account = Label::listed(&step.name);
                let mut defaults = values
                    .iter()
                    .filter(|it| it.0 == DEFAULT_QOS && it.1 != UNSET);
                let is_unusable = defaults.any(|it| !may_use(&account, &it.1, desired, state));
                flaw(&account, &|key| values.iter().any(|it| it.0 == key)).or(is_unusable
                    .then_some("the account may not use that QOS. Add it to the rule's `qos`"))
            }
            Action::Join { account, .. } if !state.accounts.contains_key(account) => {
                is_unstorable(&step.name).or_else(|| flaw(account, &|_| true))
            }
            Action::Join { .. } => is_unstorable(&step.name),
            Action::Resume(it, _) | Action::ResumeStarts(it, _) if !it.can_be_named() => {
                Some("sacctmgr would misread that name. Set the limits by hand")
            }
            Action::Rename(new) => is_unstorable(new),
            _ => None,
        }
    }
}

/// False only if neither the account nor any above it has or is to get the QOS.
fn may_use(account: &Label, qos: &str, desired: &Desired, state: &State) -> bool {
    let (mut open, mut seen) = (vec![account], BTreeSet::new());
    while let Some(name) = open.pop() {
        if !seen.insert(name) {
            continue;
        }
        let (wanted, found) = (desired.accounts.get(name), state.accounts.get(name));
        let lists = [wanted.map(|it| &it.values), found.map(|it| &it.values)];
        let lists = lists.into_iter().filter_map(|values| values?.get(QOS));
        if (lists.flat_map(|it| it.split(','))).any(|it| it.trim_start_matches('+') == qos) {
            return true;
        }
        open.extend(wanted.and_then(|it| it.parent.as_ref()));
        open.extend(found.map(|it| &it.parent));
    }
    false
}

fn flaws(
    sacctmgr: &Sacctmgr<'_>,
) -> Result<BTreeMap<(&'static str, String), String>, ProgramError> {
    let rules = sacctmgr.settings.rules.iter();
    let settings = BTreeSet::from_iter(rules.flat_map(|it| &it.shape.values));
    let list =
        |ending: &str, request: &[&str]| match settings.iter().any(|it| it.0.contains(ending)) {
            true => sacctmgr.list(request).map(|it| it.to_ascii_lowercase()),
            false => Ok(String::new()),
        };
    let qos = list(QOS, &["qos", "format=name"])?;
    let tres = list("TRES", &["tres", "format=id,type,name"])?;
    let is_tracked = |kind: &str| {
        let mut known = tres.lines().filter_map(|line| line.split_once('|'));
        known.any(|(id, name)| {
            let name = name.trim_end_matches('|').replace('|', "/");
            id == kind || name.eq_ignore_ascii_case(kind)
        })
    };
    let flaw = |key: &str, value: &str| {
        if let Some(expected) = limits::misreading(key, value) {
            Some(format!(
                "Slurm cannot read {key}={value}. Give {expected} in {RULES}"
            ))
        } else if key.contains(QOS) {
            let name = (value.split(',')).find(|name| !qos.lines().any(|it| it == *name))?;
            Some(format!(
                "slurmdbd has no QOS {name}. Run `sacctmgr add qos {name}`, or correct {RULES}"
            ))
        } else {
            let mut kinds = value
                .split(',')
                .filter_map(|it| Some(it.split_once('=')?.0));
            let kind = kinds.find(|it| !is_tracked(it))?;
            Some(format!(
                "slurmdbd has no TRES {kind}. Add it to AccountingStorageTRES in slurm.conf, or \
                 correct {RULES}"
            ))
        }
    };
    let flawed = settings.iter();
    Ok(flawed
        .filter_map(|&(key, value)| Some(((*key, value.clone()), flaw(key, value)?)))
        .collect())
}

/// It takes one call if all is well, and otherwise one for each letter.
fn unstorable(
    names: Vec<&String>,
    sacctmgr: &Sacctmgr<'_>,
) -> Result<BTreeSet<String>, ProgramError> {
    // A character set has the thousands of East Asian letters as a whole, or lacks them.
    let sample = |c: char| match c {
        '\u{2e80}'..='\u{ffff}' => Some('李'),
        '\u{10000}'.. => Some('𠀀'),
        _ => (!c.is_ascii()).then_some(c),
    };
    let letters = BTreeSet::from_iter(names.iter().flat_map(|it| it.chars()).filter_map(sample));
    if letters.is_empty()
        || sacctmgr
            .users_called(&String::from_iter(&letters))?
            .is_some()
    {
        return Ok(BTreeSet::new());
    }
    let (mut verdicts, mut unstorable) = (BTreeMap::new(), BTreeSet::new());
    for name in names {
        let mut own = Vec::from_iter(name.chars().filter_map(sample));
        // One that is known to be lacking spares the calls for the others.
        own.sort_by_key(|it| verdicts.get(it) != Some(&false));
        for letter in own {
            let is_held = match verdicts.get(&letter) {
                Some(known) => *known,
                None => sacctmgr.users_called(&letter.to_string())?.is_some(),
            };
            verdicts.insert(letter, is_held);
            if !is_held {
                unstorable.insert(name.clone());
                break;
            }
        }
    }
    Ok(unstorable)
}
