//! What a sync would make of a name, if it ran now.

use sup_cache::{Cache, Contents};
use sup_io::text::{Printable, counted};
use sup_model::directory::{Directory, Group, Standing, User};
use sup_model::findings::{Finding, IdField, Kind, PathField, Problem};
use sup_model::origin::Origin;
use sup_policy::access::Access;
use sup_policy::admit::Admitted;

use super::explanation::Explanation;
use super::stored::{describe_group, describe_user};
use super::subject::Subject;

pub struct Fresh<'a> {
    pub admitted: &'a Admitted,
    pub contents: Contents<'a>,
    pub findings: Vec<Finding>,
    pub access: &'a Access,
}

impl Fresh<'_> {
    /// Says whether that accounts for it, or else the source has no record.
    pub fn explain(
        &self,
        subject: &Subject,
        live: Option<&Cache<'_>>,
        explanation: &mut Explanation,
    ) -> bool {
        let has_record = match subject.field {
            IdField::Uid => self.user(subject, explanation),
            IdField::Gid => self.group(subject, explanation),
        };
        let is_about_it = |it: &&Finding| {
            it.kind.noun() == subject.field.holder_noun() && subject.is_called(&it.name)
        };
        let findings = Vec::from_iter(self.findings.iter().filter(is_about_it));
        for finding in &findings {
            match (&finding.problem, finding.kind) {
                (Problem::Barred(bar), Kind::User) => {
                    explanation.say("rule", format_args!("parked, since {bar}"));
                }
                (Problem::Barred(bar), _) => explanation.say("rule", bar),
                _ => explanation.say("rule", finding),
            }
            explanation.say("remedy", finding.problem.remedy());
        }
        self.pending(subject, live, explanation);
        has_record || findings.iter().any(|it| it.origin.is_some())
    }

    fn directory(&self) -> &Directory {
        &self.admitted.directory
    }

    fn user(&self, subject: &Subject, explanation: &mut Explanation) -> bool {
        let mut users = self
            .directory()
            .users
            .iter()
            .zip(&self.admitted.user_origins)
            .zip(0..);
        let Some(((user, origin), place)) =
            users.find(|((it, _), _)| subject.is_called(it.name.as_str()))
        else {
            return false;
        };
        if user.standing == Standing::Left {
            say_parking(user, explanation);
            return true;
        }
        say_origin(origin.as_ref(), explanation);
        let is_primary = |group: &Group| group.identity.gid() == Some(user.gid);
        let has_grant = self.say_routes(
            |group| is_primary(group) || group.members.binary_search(&place).is_ok(),
            is_primary,
            explanation,
        );
        if self.access.admits_everyone() {
            explanation.say("access", "login, as [access] login is not set");
        } else if !has_grant {
            explanation.say(
                "access",
                "none, since they are in no group that [access] names",
            );
            explanation.say(
                "remedy",
                format_args!(
                    "Add them to one of: {}.",
                    self.access.group_names().join(", ")
                ),
            );
        }
        if !self.has_finding_that_parks(user) {
            say_parking(user, explanation);
        }
        true
    }

    /// That says why more exactly than their standing does.
    fn has_finding_that_parks(&self, user: &User) -> bool {
        self.findings.iter().any(|it| {
            it.kind == Kind::User
                && it.name == user.name.as_str()
                && matches!(
                    it.problem,
                    Problem::Barred(_) | Problem::BadPath(PathField::Shell, _)
                )
        })
    }

    fn group(&self, subject: &Subject, explanation: &mut Explanation) -> bool {
        let mut groups = self
            .directory()
            .groups
            .iter()
            .zip(&self.admitted.group_origins);
        let Some((group, origin)) = groups.find(|(it, _)| subject.is_called(it.identity.name()))
        else {
            let is_personal = self
                .contents
                .groups
                .iter()
                .any(|it| subject.is_called(it.name));
            if is_personal {
                explanation.say("source", "made by [accounts] personal_groups");
            }
            return is_personal;
        };
        say_origin(origin.as_ref(), explanation);
        let nested = Vec::from_iter(
            group
                .subgroups
                .iter()
                .map(|&it| self.group_name(it as usize)),
        );
        let nested = if nested.is_empty() {
            String::new()
        } else {
            format!(", and the groups {}", nested.join(", "))
        };
        explanation.say(
            "source",
            format_args!(
                "it lists {}{nested}",
                counted(group.members.len(), "admitted user")
            ),
        );
        if group.identity.gid().is_none() {
            explanation.say(
                "rule",
                "it has no gid, so it serves only for nesting and [access]",
            );
            explanation.say(
                "remedy",
                "To publish it, give it a gid and a valid name, or set [accounts] id_pool.",
            );
        }
        if !self.say_routes(|it| std::ptr::eq(it, group), |_| false, explanation) {
            explanation.say("access", "it grants nothing");
        }
        true
    }

    fn group_name(&self, place: usize) -> String {
        Printable(self.directory().groups[place].identity.name()).to_string()
    }

    /// One line for each group in `[access]` that leads to a goal. Says whether any does.
    fn say_routes(
        &self,
        is_goal: impl Fn(&Group) -> bool,
        is_primary: impl Fn(&Group) -> bool,
        explanation: &mut Explanation,
    ) -> bool {
        let groups = &self.directory().groups;
        let is_published = |name| {
            self.contents
                .groups
                .binary_search_by_key(&name, |it| it.name)
                .is_ok()
        };
        let counts =
            |place: usize| groups[place].counts(is_published(groups[place].identity.name()));
        let routes = self.access.routes(self.directory(), counts, is_goal);
        for (level, route) in &routes {
            let names = Vec::from_iter(route.iter().map(|&it| self.group_name(it as usize)));
            let is_primary = route
                .last()
                .is_some_and(|&last| is_primary(&groups[last as usize]));
            let note = if is_primary {
                ", their primary group"
            } else {
                ""
            };
            explanation.say(
                "access",
                format_args!("{level} through {}{note}", names.join(" > ")),
            );
        }
        !routes.is_empty()
    }

    /// Where the cache is behind the source.
    fn pending(&self, subject: &Subject, live: Option<&Cache<'_>>, explanation: &mut Explanation) {
        let Contents { users, groups, .. } = &self.contents;
        let next = match subject.field {
            IdField::Uid => (users.iter().find(|it| subject.is_called(it.name))).map(|it| {
                let end = self.directory().user(it.name).and_then(|user| user.expiry);
                describe_user(it.uid, it.gid, it.account.grant, end, it.keys.len())
            }),
            IdField::Gid => (groups.iter().find(|it| subject.is_called(it.name)))
                .map(|it| describe_group(it.gid, it.members.len())),
        };
        let mut current = Explanation::default();
        live.iter()
            .for_each(|cache| _ = super::stored::cache(subject, cache, &mut current));
        if current.0.first().map(|(_, line)| line) != next.as_ref() {
            let next = next.map_or("takes this name out".into(), |line| {
                format!("publishes {line}")
            });
            explanation.say(
                "next",
                format_args!("a sync {next}. If none does, see `sup-builder status`"),
            );
        }
    }
}

fn say_origin(origin: Option<&Origin>, explanation: &mut Explanation) {
    origin
        .into_iter()
        .for_each(|origin| explanation.say("source", origin));
}

fn say_parking(user: &User, explanation: &mut Explanation) {
    let (why, remedy) = match (
        user.standing,
        user.expiry.filter(|&end| end <= sup_engine::now()),
    ) {
        (Standing::Active, None) => return,
        (Standing::Active, Some(end)) => (
            format!("their account expired on {end}"),
            Some("Move or clear the expiry in the source."),
        ),
        (Standing::Inactive, _) => (
            "the source marks them inactive".into(),
            Some("Enable them in the source."),
        ),
        (Standing::Refused, _) => (
            "the ledger knows them, and their record is refused".into(),
            None,
        ),
        (Standing::Left, _) => (
            "they have left, and on_departure is \"disable\"".into(),
            Some("Put them back in the source, and they get the same account."),
        ),
    };
    explanation.say("rule", format_args!("parked, since {why}"));
    remedy
        .into_iter()
        .for_each(|remedy| explanation.say("remedy", remedy));
}
