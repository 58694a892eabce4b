//! What this node has on disk about a name.

use sup_cache::{Cache, Grant, Record};
use sup_io::text::{Printable, counted, lossy};
use sup_model::checked::Moment;
use sup_model::findings::IdField;
use sup_model::overrides::{Effect, Overrides};
use sup_policy::ledger::{Book, Holder, State};
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::obstacles::{Overridden, history};
use sup_policy::plan::grant_name;
use sup_store::Store;

use super::explanation::Explanation;
use super::subject::Subject;

pub fn local_account(subject: &Subject, local: &LocalAccounts, explanation: &mut Explanation) {
    if let Some(id) = subject
        .own_name()
        .and_then(|it| local.id_of(subject.field, it))
    {
        let file = if subject.field == IdField::Uid {
            "/etc/passwd"
        } else {
            "/etc/group"
        };
        explanation.say(
            "local",
            format_args!(
                "in {file} with {} {id}, which wins over the source",
                subject.field
            ),
        );
    }
}

/// Says whether the cache has it.
pub fn cache(subject: &Subject, cache: &Cache<'_>, explanation: &mut Explanation) -> bool {
    let (line, other_name) = match subject.field {
        IdField::Uid => {
            let mut users = cache.users().iter().flatten();
            let Some(user) = users.find(|it| subject.is_called(&lossy(it.name()))) else {
                return false;
            };
            let keys = cache.keys(&user).map_or(0, Iterator::count);
            let grant = cache.account(&user).map_or(Grant::Parked, |it| it.grant);
            let end = cache.end(&user).ok().flatten().map(Moment::from);
            (
                describe_user(user.uid(), user.gid(), grant, end, keys),
                None,
            )
        }
        IdField::Gid => {
            let mut groups = cache.groups().iter().flatten();
            let Some(group) = groups.find(|it| subject.is_called(&lossy(it.name()))) else {
                return false;
            };
            let line = describe_group(group.gid(), group.member_count());
            (
                line,
                Some(lossy(group.name())).filter(|it| *it != subject.name),
            )
        }
    };
    explanation.say("cache", line);
    // That of a user is an obstacle.
    other_name.inspect(|it| explanation.say("cache", format_args!("it resolves only as {it}")));
    true
}

pub fn describe_user(uid: u32, gid: u32, grant: Grant, end: Option<Moment>, keys: usize) -> String {
    let end = end.filter(|_| grant != Grant::Parked);
    let expiry = end.map_or(String::new(), |end| format!(" until {end}"));
    format!(
        "uid {uid}, gid {gid}, {}{expiry}, {}",
        grant_name(grant),
        counted(keys, "key")
    )
}

pub fn describe_group(gid: u32, members: usize) -> String {
    format!("gid {gid}, {}", counted(members, "member"))
}

/// `None` for whoever may not read the list.
pub fn overrides(store: &Store) -> Option<Overrides> {
    (!store.is_state_closed()).then(|| store.overrides().ok())?
}

pub fn grants(overridden: &Overridden<'_>, now: Moment, explanation: &mut Explanation) {
    for grant in overridden.grants() {
        let remark = match &grant.effect {
            _ if !grant.holds_at(now) => ", which has run out",
            Effect::Grant {
                nodes: Some(nodes), ..
            } if !nodes.has(&sup_io::host::node_name()) => ", which is not for this host",
            _ => "",
        };
        let whose = if grant.is_inherited {
            "the publisher's"
        } else {
            "this host's"
        };
        explanation.say(
            "access",
            format_args!("{whose} {grant}{remark}{}", history(grant)),
        );
    }
}

pub fn ledger(subject: &Subject, book: &Book, explanation: &mut Explanation) {
    let field = subject.field;
    let mut holders = Vec::from_iter(
        book.register(field)
            .iter()
            .filter(|it| subject.is_holder(it)),
    );
    holders.sort_by_key(|it| (it.state, -it.since));
    for holder in holders {
        explanation.say("ledger", describe_holder(field, holder));
        for &former in &holder.former_ids {
            let command = field.chown_command(former, holder.id);
            explanation.say(
                "ledger",
                format_args!(
                    "{field} {former} is still reserved for them. To move their files: {command}"
                ),
            );
        }
    }
}

fn describe_holder(field: IdField, holder: &Holder) -> String {
    let since = holder
        .day()
        .map_or(String::new(), |day| format!(" since {day}"));
    let (id, name) = (holder.id, &holder.name);
    let state = match holder.state {
        State::Present => format!("in the source{since}"),
        State::Imported => format!("imported{since}, and not yet met in the source"),
        State::Disabled | State::Left => format!(
            "gone from the source{since}. It stays reserved until `sup-builder ids release {id}`"
        ),
    };
    let stable_id = holder.stable_id.as_deref().map_or(String::new(), |it| {
        format!(" (stable id {})", Printable(it))
    });
    format!("{field} {id} is held by {name}{stable_id}, {state}")
}
