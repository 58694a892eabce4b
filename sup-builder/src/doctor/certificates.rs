//! SSH certificates. sshd checks the account that is entered, and not whose certificate it is, so a
//! certificate must open no account but its holder's.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sup_cache::Record;
use sup_engine::Checks;
use sup_io::text::{self, Printable, lossy, some_of};
use sup_model::checked::fold_case;
use sup_node::setup::sshd::removal_of;
use sup_node::setup::sshd_config::Directive;

use super::host::{Failure, Host};
use super::nss::nsswitch_in_use;
use super::sshd_settings::SshdSettings;

struct Account {
    name: String,
    uid: u32,
    /// Only of a local one: the others' may hang, and whoever owns one can let anybody in anyway.
    home: Option<String>,
}

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let mut all = SshdSettings::all().unwrap_or_default();
    all.retain(|it| it.outside_proofs().next().is_some());
    if all.is_empty() || !host.serves_logins() || nsswitch_in_use(host).is_none() {
        return;
    }
    let summary = "a certificate or ticket meets the same account check as a key";
    checks.check("certificates", summary, |checks| {
        let without_pam = all.iter().find(|it| !it.has("usepam"));
        if let Some(proof) = without_pam.and_then(|it| it.outside_proofs().next()) {
            checks.problem(
                format_args!("UsePAM is off, so {proof} lets somebody in after their account has expired, until the next sync"),
                "Set `UsePAM yes`, and reload sshd",
            );
        }
        all.retain(SshdSettings::takes_certificates);
        let settings = |keyword| {
            let settings = all.iter().flat_map(|it| it.settings(keyword));
            BTreeMap::from_iter(settings.map(|(setting, value)| (value, setting)))
        };
        for setting in settings("authorizedprincipalscommand").values() {
            checks.warning(
                format_args!("AuthorizedPrincipalsCommand at {setting} may open an account to somebody else's certificate, which no lock of theirs stops"),
                "Make sure that it prints only principals of the account's own holder",
            );
        }
        (settings("authorizedprincipalsfile").into_iter())
            .try_for_each(|(pattern, setting)| check_files(pattern, setting, host, checks))
    });
}

fn check_files(
    pattern: &str,
    setting: &Directive,
    host: &Host<'_>,
    checks: &mut Checks,
) -> Result<(), Failure> {
    let accounts = accounts(host)?;
    let people = LazyCell::new(|| people(&accounts, host));
    // Of each file, the principals that are not those of an account that it serves.
    let mut strangers = BTreeMap::<String, BTreeSet<String>>::new();
    let mut last = (String::new(), String::new());
    for account in &accounts {
        let Some(file) = file_of(account, pattern) else {
            continue;
        };
        if file != last.0 {
            let content = match text::read(Path::new(&file)) {
                Err(cause)
                    if cause.kind() == std::io::ErrorKind::PermissionDenied && !host.is_root =>
                {
                    return Err(format!("cannot read {}: {cause}", Printable(&file)).into());
                }
                read => read.unwrap_or_default(),
            };
            last = (file, content);
        } else if strangers.contains_key(&file) {
            continue;
        }
        // Options may come before the principal, and a comment after it.
        let lines = text::content_lines(&last.1).filter_map(|(_, it)| it.split('#').next());
        let principals = lines.filter_map(|it| it.split_whitespace().next_back());
        for principal in principals.filter(|it| !names_in(it).contains(&&*account.name)) {
            strangers
                .entry(last.0.clone())
                .or_default()
                .insert(principal.into());
        }
    }
    let is_person = |it: &&String| {
        names_in(it)
            .iter()
            .any(|it| people.contains(&*fold_case(it)))
    };
    let listings = |wanted: bool| {
        let found = strangers.iter().flat_map(|(file, principals)| {
            let principals = principals.iter().filter(move |it| is_person(it) == wanted);
            principals.map(move |it| format!("{it} in {file}"))
        });
        let found = Vec::from_iter(found);
        (!found.is_empty()).then(|| Printable(&some_of(&found)).to_string())
    };
    if let Some(listings) = listings(true) {
        checks.problem(
            format_args!("a certificate opens somebody else's account, even while its holder is locked: {listings}"),
            format_args!("Have them log in as themselves and use sudo. Then take those lines out, or: {}", removal_of(setting)),
        );
    }
    if let Some(listings) = listings(false) {
        checks.warning(
            format_args!("SUP cannot tell who holds a certificate for these, so no lock stops them: {listings}"),
            "Keep such certificates short-lived, and revoke a leaver's in sshd's RevokedKeys",
        );
    }
    Ok(())
}

/// A principal may be a name with a domain.
fn names_in(principal: &str) -> [&str; 2] {
    let short = principal.rsplit_once('@').map_or(principal, |it| it.0);
    [principal, short]
}

/// The local ones first.
fn accounts(host: &Host<'_>) -> Result<Vec<Account>, Failure> {
    let local = sup_engine::local_accounts()?;
    let mut accounts = Vec::from_iter(local.users().map(|(name, user)| Account {
        name: name.into(),
        uid: user.uid,
        home: Some(user.home.clone()),
    }));
    accounts.sort_by_key(|it| it.uid);
    let cached = host.cache.iter().flat_map(|it| it.users().iter().flatten());
    accounts.extend(cached.map(|user| Account {
        name: lossy(user.name()).into(),
        uid: user.uid(),
        home: None,
    }));
    Ok(accounts)
}

/// Folded. The directory also has those who are absent from this host.
fn people(accounts: &[Account], host: &Host<'_>) -> BTreeSet<String> {
    let accepted = host.config.and_then(|config| {
        (config.input.upstream()).accepted(&host.store.accepted_folder(), &config.settings)
    });
    let all = accepted.iter().flat_map(|it| &it.directory.users);
    let cached = accounts.iter().filter(|it| it.home.is_none());
    let names = (cached.map(|it| it.name.as_str())).chain(all.map(|it| it.name.as_str()));
    names.map(|it| fold_case(it).into()).collect()
}

/// As sshd expands it.
fn file_of(account: &Account, pattern: &str) -> Option<String> {
    let (mut file, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match (letter == '%').then(|| letters.next()).flatten() {
            Some('u') => file += &account.name,
            Some('U') => file += &account.uid.to_string(),
            Some('h') => file += account.home.as_ref()?,
            _ => file.push(letter),
        }
    }
    match file.starts_with('/') {
        true => Some(file),
        false => Some(format!("{}/{file}", account.home.as_ref()?)),
    }
}
