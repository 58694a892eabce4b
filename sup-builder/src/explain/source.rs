//! What a sync would make of a name, if it ran now.

use sup_cache::{Cache, Contents};
use sup_io::text::{Printable, counted};
use sup_model::directory::{Group, GroupIdentity, Standing};
use sup_model::findings::{IdField, Problem};
use sup_model::origin::Origin;
use sup_policy::obstacles::{Decision, Told};

use super::explanation::Explanation;
use super::stored::{describe_group, describe_user};
use super::subject::Subject;

pub struct Source<'a> {
    pub decision: &'a Decision<'a>,
    pub group_origins: &'a [Option<Origin>],
    pub takes_id_pool: bool,
}

impl Source<'_> {
    /// Says whether the source has a record of it.
    pub fn explain(
        &self,
        subject: &Subject,
        live: Option<&Cache<'_>>,
        facts: &mut Explanation,
    ) -> bool {
        let told = subject.told(self.decision);
        subject.record().inspect(|it| facts.say("source", it));
        let has_record = match subject.field {
            IdField::Uid => self.user(subject, facts),
            IdField::Gid => self.group(subject, &told, facts),
        };
        if self.decision.is_certain {
            self.pending(subject, live, facts);
        }
        has_record || told.iter().any(|(_, keeps_out)| *keeps_out)
    }

    /// The findings about it that are not among its obstacles. `members` are a user's names.
    pub fn remarks(
        &self,
        subject: &Subject,
        members: &[&str],
        is_obstacle: impl Fn(&Told) -> bool,
        facts: &mut Explanation,
    ) {
        let is_user = subject.field == IdField::Uid;
        let (told, label) = (
            subject.told(self.decision),
            if is_user { "note" } else { "rule" },
        );
        for (told, _) in told.iter().filter(|it| !is_obstacle(&it.0)) {
            facts.say(label, &told.sentence);
            facts.say("remedy", &told.remedy);
        }
        for finding in self.decision.findings.iter().filter(|_| is_user) {
            if let Some(member) = members.iter().find_map(|it| finding.unknown_member(it)) {
                let (group, member) = (Printable(&finding.name), Printable(member));
                facts.say("note", format_args!("group \"{group}\" lists \"{member}\", which matches no user or group that the source gives"));
                facts.say("remedy", finding.problem.remedy());
            }
        }
    }

    fn user(&self, subject: &Subject, facts: &mut Explanation) -> bool {
        let Decision {
            access,
            directory,
            user_origins,
            ..
        } = self.decision;
        let Some((user, place)) = self.decision.user(&|it| subject.is_called(it)) else {
            return false;
        };
        if user.standing == Standing::Left {
            return true;
        }
        say_origin(&user_origins[place as usize], facts);
        if access.denial(directory, user).is_some() {
            facts.say("access", "none");
            return true;
        }
        if let Some(ruling) = access.whereabouts.ruling(directory, place) {
            let (Ok(host) | Err(host)) = &ruling.host;
            for rule in &ruling.allowed_by {
                let (rule, host) = (Printable(rule), Printable(host));
                facts.say(
                    "access",
                    format_args!("host rule \"{rule}\" allows sshd on {host}"),
                );
            }
            if !ruling.admits() {
                facts.say("access", "none by the host rules");
                return true;
            }
        }
        let by_name = access.grant_by_name(user.name.as_str());
        by_name.inspect(|(key, _)| facts.say("access", format_args!("named in [access] {key}")));
        let is_primary = |group: &Group| group.identity.gid() == Some(user.gid);
        let is_theirs =
            |group: &Group| is_primary(group) || group.members.binary_search(&place).is_ok();
        let has_route = self.say_routes(is_theirs, is_primary, facts);
        if access.admits_everyone() {
            facts.say("access", "login, as [access] login is not set");
        } else if !has_route && by_name.is_none() && !self.decision.has_grant(user) {
            facts.say("access", "none");
        }
        true
    }

    fn group(&self, subject: &Subject, told: &[(Told, bool)], facts: &mut Explanation) -> bool {
        let Decision {
            directory,
            contents,
            ..
        } = self.decision;
        let groups = directory.groups.iter().zip(self.group_origins);
        let named = groups.filter(|(it, _)| subject.is_called(it.identity.name()));
        let Some((group, origin)) = named.min_by_key(|(it, _)| it.is_refused()) else {
            let is_personal = contents.groups.iter().any(|it| subject.is_called(it.name));
            if is_personal {
                facts.say("source", "SUP makes it, as a personal group or for sudo");
            }
            return is_personal;
        };
        say_origin(origin, facts);
        let nested = Vec::from_iter(
            group
                .subgroups
                .iter()
                .map(|&it| self.decision.route_name(&[it])),
        );
        let nested = match nested.is_empty() {
            true => String::new(),
            false => format!(", and the groups {}", nested.join(", ")),
        };
        let members = counted(group.members.len(), "admitted user");
        facts.say("source", format_args!("it lists {members}{nested}"));
        let is_told = |(told, keeps_out): &(Told, bool)| {
            *keeps_out || ["unnumbered-group", "ignored"].contains(&&*told.cause)
        };
        if matches!(group.identity, GroupIdentity::Label(_)) && !told.iter().any(is_told) {
            let names = [group.identity.name(), &subject.name];
            let is_ignored = names.iter().any(|it| self.decision.rules.ignores_group(it));
            let (why, remedy) = self.why_unpublished(is_ignored);
            facts.say(
                "rule",
                format_args!("{why}, so it serves only for nesting and [access]"),
            );
            facts.say("remedy", remedy);
        }
        if let Some(denial) = self.decision.denial_of_group(group) {
            facts.say("access", format_args!("none: {denial}"));
        } else if !self.say_routes(|it| std::ptr::eq(it, group), |_| false, facts) {
            facts.say("access", "it grants nothing");
        }
        true
    }

    /// Of a group with no gid, with the remedy.
    fn why_unpublished(&self, is_ignored: bool) -> (&'static str, &'static str) {
        if is_ignored {
            return (
                "[accounts] ignore_groups names it",
                Problem::IgnoredGroup.remedy(),
            );
        }
        let remedy = match (self.decision.is_admitted_elsewhere, self.takes_id_pool) {
            (true, _) => {
                "Run `sup-builder explain` for it on the publisher, which may leave it out on purpose."
            }
            (_, true) => {
                "To publish it, give it a gid and a valid name, or set [accounts] id_pool."
            }
            (_, false) => "To publish it, give it a gid and a valid name in the source.",
        };
        ("it has no gid", remedy)
    }

    /// One line for each group in `[access]` that leads to a goal. Says whether any does.
    fn say_routes(
        &self,
        is_goal: impl Fn(&Group) -> bool,
        is_primary: impl Fn(&Group) -> bool,
        facts: &mut Explanation,
    ) -> bool {
        let Decision {
            access, directory, ..
        } = self.decision;
        let counts = |place: usize| self.decision.counts(&directory.groups[place]);
        let routes = access.routes(directory, counts, is_goal);
        for (level, route) in &routes {
            let is_primary =
                (route.last()).is_some_and(|&last| is_primary(&directory.groups[last as usize]));
            let note = if is_primary {
                ", their primary group"
            } else {
                ""
            };
            let route = self.decision.route_name(route);
            facts.say("access", format_args!("{level} through {route}{note}"));
        }
        !routes.is_empty()
    }

    /// Where the cache is behind the source.
    fn pending(&self, subject: &Subject, live: Option<&Cache<'_>>, facts: &mut Explanation) {
        let Contents {
            users,
            groups,
            overrides,
            ..
        } = self.decision.contents;
        let next = match subject.field {
            IdField::Uid => (users.iter().find(|it| subject.is_called(it.name))).map(|it| {
                let end = self
                    .decision
                    .directory
                    .user(it.name)
                    .and_then(|user| user.end_under(overrides));
                describe_user(it.uid, it.gid, it.account.grant, end, it.keys.len())
            }),
            IdField::Gid => (groups.iter().find(|it| subject.is_called(it.name)))
                .map(|it| describe_group(it.gid, it.members.len())),
        };
        let mut current = Explanation::default();
        live.inspect(|cache| _ = super::stored::cache(subject, cache, &mut current));
        if current.0.first().map(|(_, line)| line) != next.as_ref() {
            let next = next.map_or("takes this name out".into(), |line| {
                format!("publishes {line}")
            });
            facts.say(
                "next",
                format_args!("a sync {next}. If none does, see `sup-builder status`"),
            );
        }
    }
}

fn say_origin(origin: &Option<Origin>, facts: &mut Explanation) {
    origin.iter().for_each(|origin| facts.say("source", origin));
}
