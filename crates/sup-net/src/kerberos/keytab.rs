//! Which principal of a keytab to log in as.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sup_io::kerberos::KeytabEntry;

const LARGEST_FILE: u64 = 1 << 20;
/// Of a computer's account in Active Directory, without its `$`.
const LONGEST_NETBIOS_NAME: usize = 15;

/// The error completes "names the file …,".
pub fn check_file(path: &Path) -> Result<(), String> {
    let is_keytab = || -> io::Result<bool> {
        let (metadata, mut version) = (path.metadata()?, [0; 2]);
        Ok(metadata.is_file()
            && metadata.len() <= LARGEST_FILE
            && File::open(path)?.read(&mut version)? == 2
            && matches!(version, [5, 1 | 2]))
    };
    match is_keytab() {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err("which is empty, over 1 MiB, or no keytab. Check it with `klist -k`".into())
        }
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Err(format!(
            "which cannot be read: {cause}. Run as root, or name a keytab of this user's own"
        )),
        Err(cause) => Err(format!(
            "which cannot be read: {cause}. Join this host to the domain, or name another keytab"
        )),
    }
}

pub struct Choice<'a> {
    pub principal: Option<&'a str>,
    pub realm: Option<&'a str>,
    pub host: &'a str,
    pub server: &'a str,
}

impl Choice<'_> {
    /// With the newest of its keys.
    pub fn among<'e>(&self, entries: &'e [KeytabEntry]) -> Option<&'e KeytabEntry> {
        let ranked = entries
            .iter()
            .filter_map(|it| Some((self.rank(&it.principal)?, it)));
        let chosen = &ranked.min_by_key(|it| it.0)?.1.principal;
        let keys = entries.iter().filter(|it| it.principal == *chosen);
        keys.max_by_key(|it| it.version)
    }

    /// Lowest first. Active Directory puts `host/NAME` in a keytab too, but lets only `NAME$` log in.
    /// As for SSSD, a host's name stands for either.
    fn rank(&self, principal: &str) -> Option<(bool, usize)> {
        let (name, realm) = principal.rsplit_once('@')?;
        let wanted = self.principal.unwrap_or(self.host);
        let (wanted, wanted_realm) = (wanted.rsplit_once('@'))
            .map_or((wanted, self.realm), |(name, realm)| (name, Some(realm)));
        if wanted_realm.is_some_and(|it| !it.eq_ignore_ascii_case(realm)) {
            return None;
        }
        let short = wanted.split(['.', '$']).next()?;
        let netbios = short.get(..LONGEST_NETBIOS_NAME).unwrap_or(short);
        let (computer, host) = (name.strip_suffix('$'), name.strip_prefix("host/"));
        let is_open = self.principal.is_none();
        let fits = [
            !is_open && name == wanted,
            computer.is_some_and(|it| it.eq_ignore_ascii_case(netbios)),
            is_open && computer.is_some(),
            host.is_some_and(|it| it.eq_ignore_ascii_case(wanted)),
            host.is_some_and(|it| it.split('.').next() == Some(wanted)),
            is_open && host.is_some(),
            is_open,
        ];
        let is_foreign = !self.server.ends_with(&format!(".{}", realm.to_lowercase()));
        Some((is_foreign, fits.iter().position(|it| *it)?))
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.principal.unwrap_or("any principal"))?;
        (self.realm).map_or(Ok(()), |realm| write!(f, " in the realm {realm}"))
    }
}

/// Its first few principals.
pub fn summary(entries: &[KeytabEntry]) -> String {
    let names = BTreeSet::from_iter(entries.iter().map(|it| it.principal.as_str()));
    match Vec::from_iter(names.into_iter().take(10)).join(", ") {
        none if none.is_empty() => "none".into(),
        names => names,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_own_principal_is_chosen_unless_another_is_named() {
        const AD: &str = "host/n1.a.org@A.ORG OLD$@A.ORG N1$@A.ORG";
        const IPA: &str = "nfs/n1.a.org@A.ORG host/n2.a.org@A.ORG host/n1.a.org@A.ORG";
        const BOTH: &str = "N1$@B.ORG host/n1.a.org@A.ORG";
        for (keytab, host, principal, realm, expected) in [
            (AD, "n1.a.org", None, None, Some(2)),
            (AD, "renamed", None, None, Some(1)),
            (AD, "x", Some("n1$"), None, Some(2)),
            (AD, "x", Some("host/n1.a.org@A.ORG"), None, Some(0)),
            (AD, "n1", Some("N1$@B.ORG"), None, None),
            (IPA, "n1.a.org", None, None, Some(2)),
            (IPA, "n1", None, None, Some(2)),
            (IPA, "renamed", None, None, Some(1)),
            (IPA, "n1", Some("n2.a.org"), None, Some(1)),
            (IPA, "n1", Some("sup"), None, None),
            (BOTH, "n1", None, None, Some(1)),
            (BOTH, "n1", None, Some("b.org"), Some(0)),
            ("sup@C.ORG", "n1", None, None, Some(0)),
            (
                "X$@A A-VERY-LONG-NAM$@A",
                "a-very-long-name-1",
                None,
                None,
                Some(1),
            ),
        ] {
            let entries = Vec::from_iter(keytab.split(' ').zip(0..).map(|(name, version)| {
                let principal = name.into();
                KeytabEntry { principal, version }
            }));
            let choice = Choice {
                principal,
                realm,
                host,
                server: "dc.a.org",
            };
            let chosen = choice.among(&entries).map(|it| it.version);
            assert_eq!(chosen, expected, "{keytab} on {host} as {principal:?}");
        }
    }
}
