//! The lines of the file, in which the last match wins.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use sup_cache::{Cache, Error};
use sup_io::text::Printable;
use sup_model::findings::Finding;
use sup_model::tables::sudo_rules::SudoRule;

use super::aliases::{Aliases, MOST_IN_A_LIST};
use super::commands::{negated, overlap};
use super::host::Host;
use super::options::Options;
use super::people::{Local, People, Uids};
use super::terms::{Terms, Translation, by_source, findings};
use super::value::Bounds;

#[derive(Default)]
pub struct Written {
    pub text: String,
    /// In the order of the file.
    pub lines: Vec<Applied>,
    pub findings: Vec<Finding>,
    /// By rule, all whom it may be for, whether or not it has a line.
    pub reach: HashMap<String, Rc<Uids>>,
}

/// One line of the file.
pub struct Applied {
    pub rule: String,
    pub uids: Rc<Uids>,
    /// Without its people.
    pub text: String,
}

/// A rule that has been written, with its people.
type Granted<'a> = (&'a Rc<Uids>, &'a Terms<'a>);

struct Writer<'a> {
    host: &'a Host<'a>,
    people: &'a People<'a>,
    aliases: &'a mut Aliases,
    out: &'a mut Written,
}

pub fn write(
    rows: &[SudoRule],
    cache: &Cache<'_>,
    local: Local<'_>,
    host: &Host<'_>,
) -> Result<Written, Error> {
    let (mut out, mut aliases) = (Written::default(), Aliases::default());
    // Sources share no people, but they would share the local accounts.
    let mut local = Some(local);
    for source in by_source(rows) {
        let people = People::new(cache, source, local.take(), host.nis_domain, host.now)?;
        let mut writer = Writer {
            host,
            people: &people,
            aliases: &mut aliases,
            out: &mut out,
        };
        writer.add(Translation::of(source.0, source.1, host))?;
    }
    out.text.insert_str(0, &aliases.text);
    Ok(out)
}

impl Writer<'_> {
    fn add(&mut self, mut source: Translation<'_>) -> Result<(), Error> {
        self.out.findings.append(&mut source.findings);
        let (mut known, mut rules) = (HashMap::default(), Vec::new());
        for terms in &source.rules {
            let values = &terms.rule.role.users;
            if !known.contains_key(values) {
                let mut flaws = Vec::new();
                let Bounds { narrow, wide } = self.people.of(values, &mut flaws)?;
                let users = match narrow == wide {
                    true => Bounds::exact(Rc::new(wide)),
                    false => Bounds {
                        narrow: Rc::new(narrow),
                        wide: Rc::new(wide),
                    },
                };
                known.insert(values, (users, flaws));
            }
            let (users, flaws) = known[values].clone();
            self.out.findings.extend(findings(terms.rule, flaws));
            (self.out.reach).insert(terms.rule.name.clone(), users.wide.clone());
            rules.push((terms, users));
        }
        let mut granted = Vec::new();
        // Among equals, every denial wins.
        for equals in rules.chunk_by(|a, b| a.0.order.total_cmp(&b.0.order).is_eq()) {
            for (terms, users) in equals {
                self.shield(terms, users, &granted);
                let commands = Vec::from_iter(terms.granted().map(String::from));
                if self.list(
                    terms,
                    &users.narrow,
                    terms.scope.narrow.as_deref(),
                    &commands,
                ) {
                    granted.push((&users.narrow, *terms));
                }
            }
            for (terms, users) in equals {
                let commands = Vec::from_iter(terms.denied.iter().map(|it| negated(it)));
                self.list(terms, &users.wide, terms.scope.wide.as_deref(), &commands);
            }
        }
        self.add_defaults(&source.defaults, &granted);
        for (terms, users) in rules.iter().filter(|it| it.0.scope.wide.is_some()) {
            for entry in &terms.options.tightenings {
                self.line(&terms.rule.name, "Defaults:", &users.wide, entry.clone());
            }
        }
        Ok(())
    }

    /// Keeps a laxer rule from showing through where this one cannot be written.
    fn shield(&mut self, terms: &Terms<'_>, users: &Bounds<Rc<Uids>>, granted: &[Granted<'_>]) {
        let is_whole = users.is_exact() && terms.scope.is_exact();
        let in_doubt = (terms.allowed.iter()).filter(|it| !is_whole || !it.is_exact());
        let in_doubt = Vec::from_iter(in_doubt.filter_map(|it| it.wide.as_deref()));
        let (mut exposed, mut commands) = (Uids::new(), BTreeSet::new());
        for (uids, earlier) in granted.iter().take_while(|_| !in_doubt.is_empty()) {
            let pairs = earlier
                .granted()
                .flat_map(|lax| in_doubt.iter().filter_map(move |own| overlap(own, lax)));
            let overlaps = Vec::from_iter(pairs.map(negated));
            if !overlaps.is_empty()
                && earlier.options.is_laxer_than(&terms.options)
                && !users.wide.is_disjoint(uids)
            {
                exposed.extend(users.wide.intersection(uids));
                commands.extend(overlaps);
            }
        }
        let (scope, commands) = (terms.scope.wide.as_deref(), Vec::from_iter(commands));
        self.list(terms, &Rc::new(exposed), scope, &commands);
    }

    /// Says whether there was anything to write.
    fn list(
        &mut self,
        terms: &Terms<'_>,
        uids: &Rc<Uids>,
        scope: Option<&str>,
        commands: &[String],
    ) -> bool {
        let Some(scope) = scope.filter(|_| !commands.is_empty()) else {
            return false;
        };
        for commands in commands.chunks(MOST_IN_A_LIST) {
            let text = format!("{scope}{}{}", terms.options.words(), commands.join(", "));
            self.line(&terms.rule.name, "", uids, text);
        }
        true
    }

    /// They hold for these people's other rules too, so a local account gets only those that restrict.
    fn add_defaults(&mut self, defaults: &Options<'_>, granted: &[Granted<'_>]) {
        if defaults.entries.is_empty() {
            return;
        }
        let mut lists = Vec::from_iter(granted.iter().map(|it| it.0));
        lists.sort_by_key(|it| Rc::as_ptr(it));
        lists.dedup();
        let all = Rc::new(Uids::from_iter(
            lists.into_iter().flat_map(|it| it.iter().copied()),
        ));
        let of_source = Rc::new(&*all - &self.people.locals);
        for (entry, is_lax) in &defaults.entries {
            let uids = if *is_lax { &of_source } else { &all };
            self.line("defaults", "Defaults:", uids, entry.clone());
        }
    }

    fn line(&mut self, rule: &str, keyword: &str, uids: &Rc<Uids>, text: String) {
        let Some(alias) = self.aliases.of(uids, self.people, self.host) else {
            return;
        };
        if self.out.lines.last().is_none_or(|it| it.rule != rule) {
            self.out.text += &format!("# From \"{}\":\n", Printable(rule));
        }
        self.out.text += &format!("{keyword}{alias} {text}\n");
        self.out.lines.push(Applied {
            rule: rule.into(),
            uids: uids.clone(),
            text,
        });
    }
}
