//! Home directories.

use sup_model::checked::HomeTemplate;

use super::differences::{EMPTY_FIELDS, HOMES};
use super::domain::{Domain, Provider};
use crate::option::Opt;
use crate::translation::Translation;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Override,
    Fallback,
}

pub fn translate(domain: &Domain, out: &mut Translation) {
    let substring = domain.text("homedir_substring", "/home");
    let mut carry = |key, option: &Opt, pattern: &str, purpose| {
        let template = template(pattern, &domain.name, substring, purpose);
        let Some(template) = template.filter(|it| HomeTemplate::new(it).is_ok()) else {
            let why = format!(
                "is no absolute path, or has a placeholder that SUP lacks, such as %P or %F. Set [accounts] {key}"
            );
            return HOMES.gap(option, &why, out);
        };
        out.set(&format!("accounts.{key}"), template, option);
    };
    let home = domain.get("override_homedir");
    if let Some(home) = home {
        carry("home", home, &home.value, Use::Override);
    }
    let fallback = fallback(domain).filter(|_| home.is_none());
    if let Some((option, pattern)) = fallback {
        carry("default_home", option, pattern, Use::Fallback);
    }
    match home {
        Some(home) if home.value.contains("%o") || home.value.contains("%h") => {
            let text =
                "uses the entry's own home. Where there is none, SUP takes /home/NAME for it";
            EMPTY_FIELDS.note(home, text, out);
        }
        Some(_) => {}
        None => {
            out.set("accounts.expand_homes", true, &domain.id_provider);
            let text = "is not set, so entries give their own homes. In those SUP expands only %u, %U, %l and %%";
            HOMES.note(&domain.unset("override_homedir"), text, out);
            if fallback.is_none() {
                let text = "is not set. A user with no home had none, and now has /home/NAME";
                EMPTY_FIELDS.note(&domain.unset("fallback_homedir"), text, out);
            }
        }
    }
}

/// The AD provider's default counts as the domain's own option, so it wins over that of `[nss]`.
fn fallback(domain: &Domain) -> Option<(&Opt, &str)> {
    const OPTION: &str = "fallback_homedir";
    let named = domain.get(OPTION).map(|it| (it, it.value.as_str()));
    let is_own = (domain.sections.first()).is_some_and(|(_, own)| own.contains_key(OPTION));
    match domain.provider == Provider::Ad && !is_own {
        true => Some((&domain.id_provider, "/home/%d/%u")),
        false => named,
    }
}

/// Fills in the placeholders that are the same for every user.
fn template(pattern: &str, domain: &str, substring: &str, purpose: Use) -> Option<String> {
    let literal = |text: &str| text.replace('%', "%%");
    let (mut template, mut chars) = (String::new(), pattern.chars());
    while let Some(c) = chars.next() {
        if c != '%' {
            template.push(c);
            continue;
        }
        match chars.next()? {
            'd' => template += &literal(domain),
            'f' => template += &format!("%u@{}", literal(domain)),
            'H' => template += &literal(substring),
            // The entry has no home of its own.
            'o' | 'h' if purpose == Use::Fallback => {}
            other => template.extend(['%', other]),
        }
    }
    Some(template)
}
