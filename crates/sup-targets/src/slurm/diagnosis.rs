//! Slurm's part in `doctor` and `explain`.

use sup_engine::{Checks, Live, Scope, Subject, TargetReport};
use sup_io::text::{Printable, counted, some_of};

use super::enforcement;
use super::error::SlurmError;
use super::names::Label;
use super::observed::Observed;
use super::queue;
use super::reconcile;
use super::sacctmgr::Sacctmgr;
use super::settings::{NAME, Settings};
use super::state::{Association, is_barred};
use super::step::Action;

const RESTART: &str = "Make sure that they resolve on its host, and restart slurmctld";

pub fn examine(settings: &Settings, live: Live<'_>, checks: &mut Checks) {
    let mut reached = None;
    checks.check(
        "slurm",
        "slurmdbd answers, and agrees with the directory",
        |checks| {
            let mut report = TargetReport::new(NAME, Scope::Service);
            report.attempt(|report| {
                let sacctmgr = Sacctmgr::new(settings)?;
                let observed = reconcile::run(&sacctmgr, live, report)?;
                check_unknown_users(&observed, checks)?;
                reached = Some((sacctmgr, observed));
                Ok(())
            });
            checks.dry_run(&report);
            Ok(())
        },
    );
    let Some((sacctmgr, observed)) = reached else {
        return;
    };
    let has_controller = observed.state.has_controller;
    checks.check(
        "slurm-enforcement",
        "only those with an association can submit, and limits hold",
        |checks| {
            if let Some(gap) = enforcement::gap(&sacctmgr, has_controller) {
                checks.problem(gap, enforcement::REMEDY);
            }
            Ok(())
        },
    );
    checks.check(
        "slurm-controller",
        "slurmctld has each user's uid",
        |checks| {
            if !has_controller {
                checks.warning(
                    "no slurmctld is registered with slurmdbd",
                    "Start slurmctld",
                );
                return Ok(());
            }
            let uids = sacctmgr.controllers_uids()?;
            let people = observed.desired.people.iter();
            let confused = people
                .filter(|(name, person)| uids.get(*name).is_some_and(|uid| *uid != person.uid));
            let confused = Vec::from_iter(confused.map(|(name, _)| name));
            if !confused.is_empty() {
                checks.problem(
                    format_args!(
                        "slurmctld has a wrong uid for {}, and refuses their jobs",
                        some_of(&confused)
                    ),
                    RESTART,
                );
            }
            Ok(())
        },
    );
}

/// Those in SUP's accounts who would stay if they left, as after a move from another tool.
fn check_unknown_users(observed: &Observed<'_>, checks: &mut Checks) -> Result<(), SlurmError> {
    let local = sup_engine::local_accounts()?;
    let unknown_users = observed.state.users.iter().filter(|(name, user)| {
        let is_strange = |it| observed.desired.fills(it) && !observed.is_claimed(name, it);
        !local.has_user(name)
            && !observed.claims.is_doubted(name)
            && user.accounts.keys().any(is_strange)
    });
    let unknown_users = Vec::from_iter(unknown_users.map(|(name, _)| name));
    if !unknown_users.is_empty() {
        let message = format!(
            "SUP did not make the associations of {}, so it will never remove them",
            some_of(&unknown_users)
        );
        checks.warning(
            message,
            "If it should, name their accounts in [target.slurm] adopt",
        );
    }
    Ok(())
}

pub fn explain(
    settings: &Settings,
    subject: Subject<'_>,
    live: Live<'_>,
) -> Result<Vec<String>, SlurmError> {
    let (name, account) = match subject {
        Subject::User(name) => (name.into(), None),
        Subject::Group(name) => match (settings.rule_for(name), Label::new(name)) {
            (None, _) => return Ok(Vec::new()),
            (Some(_), None) => return Ok(vec!["its name cannot be an account's".into()]),
            (Some(_), Some(account)) => (account.to_string(), Some(account)),
        },
    };
    let sacctmgr = Sacctmgr::new(settings)?;
    let mut observed = Observed::recall(&sacctmgr, live)?;
    observed.read(&sacctmgr, live)?;
    let mut lines = match &account {
        Some(account) => vec![explain_account(account, &observed)],
        None => explain_user(&name, &observed, &sacctmgr)?,
    };
    let steps = observed.compare().steps().into_iter();
    let own = steps.filter(|it| {
        let is_new_name = it.action == Action::Rename(name.clone());
        (it.name == name || is_new_name) && it.action.is_on_accounts() == account.is_some()
    });
    lines.extend(own.map(|step| match observed.obstacle_to(&step) {
        Some(why) => format!("cannot {step}: {why}"),
        None => format!("to do: {step}"),
    }));
    Ok(lines)
}

fn explain_account(name: &Label, Observed { state, claims, .. }: &Observed<'_>) -> String {
    let Some(account) = state.accounts.get(name) else {
        return format!("there is no account {name}");
    };
    let users = state
        .users
        .values()
        .filter(|it| it.accounts.contains_key(name));
    let values = account
        .values
        .iter()
        .map(|(key, value)| format!(", {key}={value}"));
    let by_hand = if claims.accounts.contains_key(name) {
        ""
    } else {
        ". It was made by hand, so SUP sets nothing on it"
    };
    format!(
        "account {name} under {}, {}{}{by_hand}",
        account.parent,
        counted(users.count(), "user"),
        String::from_iter(values)
    )
}

fn explain_user(
    name: &str,
    observed: &Observed<'_>,
    sacctmgr: &Sacctmgr<'_>,
) -> Result<Vec<String>, SlurmError> {
    let Observed {
        desired,
        state,
        claims,
        ..
    } = observed;
    let (person, claim) = (desired.people.get(name), claims.users.get(name));
    let uid = person.map(|it| it.uid).or(claim.and_then(|it| it.uid));
    let is_locked = desired.is_locked(name, uid);
    let mut lines = Vec::new();
    match state
        .users
        .get(name)
        .filter(|user| !user.has_no_association())
    {
        None => lines.push(format!(
            "no association on {}, so they cannot submit",
            sacctmgr.cluster
        )),
        Some(user) => {
            let default = user.default_account.as_ref().map_or("none", Label::as_str);
            lines.push(format!(
                "default account {}, AdminLevel {:?}",
                Printable(default),
                user.level
            ));
            for (account, bars) in &user.accounts {
                let standing = match (
                    claim.and_then(|it| it.accounts.get(account)),
                    is_barred(bars),
                ) {
                    (_, true) if is_locked => ", barred while they are locked",
                    (_, true) if claim.is_some_and(|it| it.lock.has(&Association::of(account))) => {
                        ", still barred by a lock that is over"
                    }
                    (None, _) if claim.is_some_and(|it| it.doubted_accounts.contains(account)) => {
                        ". SUP has lost its record of whether it made that"
                    }
                    (None, true) => ", made by hand, and barred from submitting",
                    (None, false) => ", made by hand, so SUP never removes it",
                    (Some(None), true) => ", barred from submitting, and SUP has no record of that",
                    (Some(_), true) => {
                        ", barred from submitting. It is removed once their jobs have ended"
                    }
                    (Some(_), false) => "",
                };
                lines.push(format!(
                    "in account {}{standing}",
                    Printable(account.as_str())
                ));
            }
        }
    }
    if let Some(uid) = uid {
        lines.extend(queue::explain(uid, observed, sacctmgr)?);
    }
    lines.extend(
        person
            .and_then(|it| it.skip_reason.as_ref())
            .map(|it| format!("cannot be added: {it}")),
    );
    if observed.deferral(name).is_some() {
        lines.push("a refused record is no departure, so nothing is removed".into());
    }
    if let Some(person) = person.filter(|_| state.has_controller)
        && let Some(uid) = sacctmgr
            .controllers_uids()?
            .get(name)
            .filter(|uid| **uid != person.uid)
    {
        lines.push(format!(
            "slurmctld takes them for uid {uid}, and refuses their jobs. {RESTART}"
        ));
    }
    lines.extend(
        enforcement::gap(sacctmgr, state.has_controller)
            .map(|gap| format!("{gap}. {}", enforcement::REMEDY)),
    );
    Ok(lines)
}
