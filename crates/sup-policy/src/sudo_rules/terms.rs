//! One source's rules in the words of sudoers, but for whom they are.

use sup_model::findings::{Finding, Kind, Problem};
use sup_model::tables::Table;
use sup_model::tables::sudo_rules::{Glossary, SudoFlaw, SudoRule};

use super::commands::Command;
use super::host::Host;
use super::options::Options;
use super::scope::Scope;
use super::value::{Value, Words};

pub struct Terms<'a> {
    pub rule: &'a SudoRule,
    pub order: f64,
    pub scope: Words,
    pub options: Options<'a>,
    pub allowed: Vec<Words>,
    pub denied: Vec<String>,
}

pub struct Translation<'a> {
    pub defaults: Options<'a>,
    /// The last wins.
    pub rules: Vec<Terms<'a>>,
    pub findings: Vec<Finding>,
}

/// In order of priority.
pub fn by_source(rows: &[SudoRule]) -> impl Iterator<Item = (&Glossary, &[SudoRule])> {
    let sources = rows.chunk_by(|_, next| next.glossary.is_none());
    sources.filter_map(|rules| Some((rules.first()?.glossary.as_ref()?, rules)))
}

/// What no host's sudo can be told.
pub fn flaws_anywhere(rows: &[SudoRule]) -> Vec<Finding> {
    let of = |(glossary, rules)| Translation::of(glossary, rules, &Host::IDEAL).findings;
    by_source(rows).flat_map(of).collect()
}

pub fn findings(rule: &SudoRule, flaws: Vec<SudoFlaw>) -> impl Iterator<Item = Finding> {
    let kind = Kind::Row(Table::SudoRules);
    (flaws.into_iter()).map(move |it| Finding::new(kind, &rule.name, Problem::SudoRule(it.into())))
}

impl<'a> Translation<'a> {
    pub fn of(glossary: &Glossary, rows: &'a [SudoRule], host: &Host<'_>) -> Self {
        let (mut found, mut flaws) = (Vec::new(), Vec::new());
        let mut entries = rows.iter().filter(|it| it.role.is_defaults);
        let options = Vec::from_iter(entries.clone().map(|it| &it.role.options[..]));
        let defaults = Options::of_defaults(&options, host, &mut flaws);
        if let Some(first) = entries.next() {
            found.extend(findings(first, flaws));
        }
        let mut rules = Vec::new();
        for rule in rows.iter().filter(|it| !it.role.users.is_empty()) {
            let mut flaws = Vec::new();
            rules.push(Terms::of(rule, glossary, &defaults, host, &mut flaws));
            found.extend(findings(rule, flaws));
        }
        // sudo leaves a tie to chance. Here the stricter wins.
        rules.sort_by_cached_key(|it| it.options.rank());
        rules.sort_by(|a, b| a.order.total_cmp(&b.order));
        Self {
            defaults,
            rules,
            findings: found,
        }
    }
}

impl<'a> Terms<'a> {
    pub fn granted(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().filter_map(|it| it.narrow.as_deref())
    }

    fn of(
        rule: &'a SudoRule,
        glossary: &Glossary,
        defaults: &Options<'a>,
        host: &Host<'_>,
        flaws: &mut Vec<SudoFlaw>,
    ) -> Self {
        let (role, mut allowed, mut denied) = (&rule.role, Vec::new(), Vec::new());
        for written in &role.commands {
            let value = Value::of(written);
            let Some(command) = Command::parse(value.text) else {
                flaws.push(SudoFlaw::NoCommand(written.as_str().into()));
                continue;
            };
            let words = command.words(host).doubted_if(value.is_cut);
            if words.narrow.is_none() {
                flaws.push(SudoFlaw::inexact("sudoCommand", written));
            }
            match value.is_negated {
                true => denied.extend(words.wide),
                false => allowed.push(words),
            }
        }
        // `ALL` implies SETENV, which a command that is listed beside it need not get.
        allowed.sort_by_key(|it| it.narrow.as_deref() != Some("ALL"));
        let order = role.order.as_deref().map_or(0.0, |text| {
            let number = text
                .trim_start()
                .parse()
                .ok()
                .filter(|it: &f64| !it.is_nan());
            flaws.extend(number.is_none().then(|| SudoFlaw::NoOrder(text.into())));
            // The sum makes 0 of -0.
            number.unwrap_or(0.0) + 0.0
        });
        let options = defaults.with(&role.options, host, flaws);
        let mut scope = Scope {
            host,
            glossary,
            flaws,
        };
        Self {
            rule,
            order,
            scope: scope.of(role).doubted_if(options.is_unmet),
            options,
            allowed,
            denied,
        }
    }
}
