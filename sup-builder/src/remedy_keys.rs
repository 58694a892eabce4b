//! Checks that a message which names `[section] key` names one that its reader could set.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sup_config::{Description, Layout};

use crate::config::SECTIONS;
use crate::kinds::{TARGETS, source_types};

const OVER_HTTP: &str = "http s3 scim google waldur snapshot target.snapshot target.kubernetes";
const OVER_LDAP: &str = "ldap target.ldap";

/// Whose keys `[source]` stands for in a folder's messages: each of them must take the key.
/// Elsewhere it is enough that one source does.
const READERS: [(&str, &[&str]); 16] = [
    ("sup-sources/src/files", &["files"]),
    ("sup-sources/src/http", &["http"]),
    ("sup-sources/src/s3", &["s3"]),
    ("sup-sources/src/maps", &["files http s3"]),
    ("sup-sources/src/ldap", &["ldap"]),
    ("sup-sources/src/google", &["google"]),
    ("sup-sources/src/waldur", &["waldur"]),
    ("sup-scim/src/client", &["scim"]),
    ("sup-scim/src/server", &["scim-push"]),
    ("sup-fleet/src", &["snapshot"]),
    ("sup-net/src/http", &[OVER_HTTP]),
    ("sup-net/src/s3", &["s3 snapshot target.snapshot"]),
    ("sup-net/src/ldap", &[OVER_LDAP]),
    ("sup-net/src/kerberos", &[OVER_LDAP]),
    ("sup-net/src", &[OVER_HTTP, OVER_LDAP]),
    ("sup-io/src", &["http s3 scim google waldur snapshot"]),
];

/// By section, where that of a source is called by its type, as in `ldap.attributes`.
#[derive(Default)]
struct Keys(BTreeMap<String, Vec<String>>);

impl Keys {
    fn all() -> Self {
        let mut all = Self::default();
        for (name, keys) in source_types() {
            all.add(name, keys);
            all.0.get_mut(name).unwrap().push("type".into());
        }
        SECTIONS.iter().for_each(|(name, keys)| all.add(name, keys));
        (TARGETS.iter()).for_each(|it| all.add(&format!("target.{}", it.name), it.keys));
        all
    }

    fn add(&mut self, section: &str, keys: &Description) {
        let names = self.0.entry(section.into()).or_default();
        names.extend(keys.names());
        for field in keys.fields {
            match field.layout {
                Layout::Table(inner) => self.add(&format!("{section}.{}", field.name), inner),
                Layout::Group(inner) | Layout::Shared(inner) => self.add(section, inner),
                _ => {}
            }
        }
    }

    fn takes(&self, section: &str, key: &str) -> bool {
        (self.0.get(section)).is_some_and(|keys| keys.iter().any(|it| it == key))
    }

    /// Each mention that is wrong. A word without `_` that is no key of any source is prose.
    fn faults(&self, file: &str, code: &str) -> Vec<String> {
        let readers = READERS.iter().find(|(folder, _)| file.contains(folder));
        let mut faults = Vec::new();
        for (section, key) in mentions(code) {
            let Some(inner) = section.strip_prefix("source") else {
                let is_wrong = self.0.contains_key(&section) && !self.takes(&section, &key);
                faults
                    .extend((is_wrong && key.contains('_')).then(|| format!("[{section}] {key}")));
                continue;
            };
            let takes = |reader: &str| self.takes(&format!("{reader}{inner}"), &key);
            if !source_types().any(|(name, _)| takes(name)) {
                faults.extend(key.contains('_').then(|| format!("[{section}] {key}")));
                continue;
            }
            let readers = readers.into_iter().flat_map(|it| it.1);
            let lacking = readers.flat_map(|it| it.split(' ')).filter(|it| !takes(it));
            faults.extend(lacking.map(|reader| format!("[{section}] {key}, for {reader}")));
        }
        faults
    }
}

/// Each `[section] word` outside comments and tests.
fn mentions(code: &str) -> Vec<(String, String)> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code
        .lines()
        .map(str::trim)
        .filter(|it| !it.starts_with("//"));
    let text = String::from_iter(lines.map(|line| line.trim_end_matches('\\')));
    let mention = |rest: &str| {
        let (section, rest) = rest.split_once("] ")?;
        let key = (rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')).next()?;
        Some((section.into(), key.into()))
    };
    text.split('[').filter_map(mention).collect()
}

fn code_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = paths.flat_map(|path| match path.is_dir() {
        true => code_files(&path),
        false => vec![path],
    });
    let is_code = |name: &str| name.ends_with(".rs") && !name.ends_with("tests.rs");
    Vec::from_iter(files.filter(|it| is_code(&it.to_string_lossy()) && !it.ends_with(file!())))
}

#[test]
fn a_key_that_one_reader_lacks_or_that_nobody_has_is_found() {
    let code =
        "\"set [source] \\\n token_file, [source] timeout or [accounts] id_poll as [node] says\"";
    let faults = Keys::all().faults("sup-sources/src/http/mod.rs", code);
    assert_eq!(
        faults,
        ["[source] token_file, for http", "[accounts] id_poll"]
    );
}

#[test]
fn every_message_names_only_keys_that_can_be_set() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let files = ["crates", "sup-builder/src"].map(|it| code_files(&top.join(it)));
    let (keys, mut faults, mut count) = (Keys::all(), Vec::new(), 0);
    for file in files.concat() {
        let (code, file) = (fs::read_to_string(&file).unwrap(), file.to_string_lossy());
        count += mentions(&code).iter().filter(|it| it.0 == "source").count();
        faults.extend((keys.faults(&file, &code).iter()).map(|it| format!("{file}: {it}")));
    }
    assert!(count > 50, "only {count} mentions were found");
    assert!(faults.is_empty(), "{faults:#?}");
}
