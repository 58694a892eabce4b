//! What follows a key in a map: `[-options] [/offset] [-options] location…`, any number of times.
//!
//! autofs replaces `&` and variables first, and then splits the text into words. So a word must
//! start with neither, or a user could make it an option or an offset.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fault::MountFault;
use super::options::{MOST_BYTES, Options};
use super::path::MountPath;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Entry(Vec<Offset>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offset {
    /// Below the entry's own folder. `None` for that folder.
    pub path: Option<MountPath>,
    pub options: Options,
    /// Several are replicas.
    locations: Vec<String>,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, MountFault> {
        Self::inheriting(text, &Options::default())
    }

    /// Each offset gets the `inherited` options, then the entry's, and then its own.
    pub fn inheriting(text: &str, inherited: &Options) -> Result<Self, MountFault> {
        let words = Self::words(text)?;
        let mut words = words.into_iter().peekable();
        let mut common = inherited.clone();
        while let Some(list) = words.next_if(|it| it.starts_with('-')) {
            common = common.and(&list[1..])?;
        }
        let mut offsets = Vec::<Offset>::new();
        while offsets.is_empty() || words.peek().is_some() {
            let path = words.next_if(|it| it.starts_with('/'));
            let path = path.filter(|it| !it.trim_matches('/').is_empty());
            let mut offset = Offset {
                path: path.map(MountPath::fixed).transpose()?,
                options: common.clone(),
                locations: Vec::new(),
            };
            while let Some(list) = words.next_if(|it| it.starts_with('-')) {
                offset.options = offset.options.and(&list[1..])?;
            }
            while let Some(location) = words.next_if(|it| !it.starts_with('/')) {
                check_location(location)?;
                offset.locations.push(location.into());
            }
            if offset.options.file_system() == "autofs" {
                return Err(MountFault::MapKind);
            }
            if offset.locations.is_empty() {
                return Err(MountFault::Location);
            }
            if offsets.iter().any(|it| it.path == offset.path) {
                return Err(MountFault::Key);
            }
            offsets.push(offset);
        }
        let entry = Self(offsets);
        (entry.to_string().len() <= MOST_BYTES)
            .then_some(entry)
            .ok_or(MountFault::TooLarge)
    }

    /// Those before a comment, of a value on one line.
    pub fn words(text: &str) -> Result<Vec<&str>, MountFault> {
        if text.len() > MOST_BYTES {
            return Err(MountFault::TooLarge);
        }
        let text = text.trim();
        if let Some(c) = text.chars().find(|&c| c.is_control() && c != '\t') {
            return Err(MountFault::Character(c));
        }
        let words = text.split_ascii_whitespace();
        Ok(words.take_while(|it| !it.starts_with('#')).collect())
    }

    pub fn offsets(&self) -> &[Offset] {
        &self.0
    }

    pub fn options_mut(&mut self) -> impl Iterator<Item = &mut Options> {
        self.0.iter_mut().map(|it| &mut it.options)
    }

    /// Whether an offset lies in the file system of another, whose server may have a link there.
    pub fn is_stacked(&self) -> bool {
        let is_below = |path: &MountPath, other: &Offset| {
            let mut above = path.and_above().skip(1);
            (other.path.as_ref()).is_none_or(|other| above.any(|it| it == other.as_str()))
        };
        let mut paths = self.0.iter().filter_map(|it| it.path.as_ref());
        paths.any(|path| self.0.iter().any(|other| is_below(path, other)))
    }
}

impl Offset {
    /// Whether it mounts a folder or device of the node's own.
    pub fn is_local(&self) -> bool {
        let is_local = |location: &String| match self.options.file_system() {
            "bind" => true,
            "cifs" | "smb3" if location.starts_with("://") => false,
            "nfs" | "nfs4" => location.starts_with(':'),
            _ => location.starts_with(":/"),
        };
        self.locations.iter().any(is_local)
    }
}

/// `host(weight),host:/path`, `://server/share`, `:/path`, or Lustre's and Ceph's lists of servers.
fn check_location(location: &str) -> Result<(), MountFault> {
    // A hidden SMB share ends in `$`.
    let location = location
        .strip_suffix('$')
        .filter(|it| !it.ends_with('\\'))
        .unwrap_or(location);
    let location = location.replace("\\$", ".");
    let (hosts, path) = location.split_once(":/").ok_or(MountFault::Location)?;
    let hosts = hosts.strip_prefix(':').unwrap_or(hosts);
    let server = path.strip_prefix('/').and_then(|it| it.split('/').next());
    let has_password = |text: &str| text.split_once('@').is_some_and(|it| it.0.contains(':'));
    if has_password(hosts) || server.is_some_and(has_password) {
        return Err(MountFault::Secret);
    }
    if matches!(
        hosts,
        "file" | "program" | "exec" | "dir" | "multi" | "ldap" | "ldaps"
    ) {
        return Err(MountFault::MapKind);
    }
    // A user can end a word with the key, and with a second `&` fill the next one.
    if hosts.starts_with('$') || hosts.contains('&') || path.matches('&').count() > 1 {
        return Err(MountFault::Substitution);
    }
    if path.contains(":/") || path.contains(":$") {
        return Err(MountFault::Location);
    }
    let mut listed = hosts.split(',').filter(|_| !hosts.is_empty());
    listed.try_for_each(check_host)?;
    check_text(path, "._-,:@+=~%/&")
}

fn check_host(host: &str) -> Result<(), MountFault> {
    let weighted = host.strip_suffix(')').and_then(|it| it.split_once('('));
    let weighted = weighted.filter(|(_, weight)| weight.bytes().all(|it| it.is_ascii_digit()));
    match weighted.map_or(host, |it| it.0) {
        name if name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[') => {
            check_text(name, "._-:@[]%")
        }
        _ => Err(MountFault::Location),
    }
}

fn check_text(text: &str, marks: &str) -> Result<(), MountFault> {
    let mut pieces = text.split('$');
    let mut plain = Vec::from_iter(pieces.next());
    for piece in pieces {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (name, rest) = match piece.strip_prefix('{') {
            Some(piece) => piece.split_once('}').unwrap_or_default(),
            None => piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len())),
        };
        if name.is_empty() || !name.chars().all(is_in_name) {
            return Err(MountFault::Character('$'));
        }
        // These may hold spaces, and so start other words.
        if matches!(name, "HOME" | "GROUP" | "OSVERS") {
            return Err(MountFault::Substitution);
        }
        plain.push(rest);
    }
    let mut all = plain.into_iter().flat_map(str::chars);
    let strange = all.find(|&c| !c.is_alphanumeric() && !marks.contains(c));
    strange.map_or(Ok(()), |c| Err(MountFault::Character(c)))
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        for offset in &self.0 {
            let path = offset.path.as_ref().map(MountPath::to_string);
            words.extend(path.or_else(|| (self.0.len() > 1).then(|| "/".into())));
            words.extend(Some(format!("-{}", offset.options)).filter(|it| it != "-"));
            words.extend(offset.locations.iter().cloned());
        }
        f.write_str(&words.join(" "))
    }
}
