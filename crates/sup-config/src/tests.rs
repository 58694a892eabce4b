//! Reading a section, from its text to its values, its errors and what is noted about it.

use std::path::Path;

use toml::Value;

use crate::deserializer::not_one_of;
use crate::effective::Provenance;
use crate::error::ConfigError;
use crate::lazy::Lazy;
use crate::secret::SecretKeys;
use crate::section::Section;
use crate::tree::{Tree, parse};
use crate::value::{FilePath, show_redacted};

keys! {
    struct Sample {
        name: String,
        ports: Vec<u32> = [22],
        inner: Inner as group,
        links: Option<Vec<Link>>,
    }
}

keys! {
    struct Inner {
        token: SecretKeys as secret,
        file: Option<FilePath>,
        mode: Lazy<Mode> = "fast",
    }
}

#[derive(Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Fast,
    Slow,
}

struct Link;

from_text!(Link, "a link", |text| {
    show_redacted(text.split_once('?').map(|(start, _)| start.into()));
    Some(Self)
});

fn read(keys: &str) -> (Result<Sample, ConfigError>, Tree) {
    let file = Path::new("/etc/a.toml");
    let tree = Tree::new(file, parse(file, &format!("[s]\n{keys}")).unwrap());
    (Section::root(&tree, &["s"]).unwrap().table("s"), tree)
}

fn error(keys: &str) -> String {
    read(keys).0.err().unwrap().to_string()
}

fn shown(tree: &Tree, name: &str) -> Option<Value> {
    tree.effective.borrow_mut().key("s.", name)?.value.clone()
}

#[test]
fn a_groups_keys_stand_in_the_table_that_takes_it() {
    let (sample, tree) = read("name = 'n'\nfile = 'f'\ntoken_env = 'T'");
    let sample = sample.unwrap();
    assert_eq!((&*sample.name, sample.ports), ("n", vec![22]));
    assert_eq!(sample.inner.file.unwrap().0, Path::new("/etc/f"));
    let token = sample.inner.token.require("").unwrap();
    assert_eq!(token.to_string(), "the environment variable T");

    let effective = tree.effective.take();
    let keys = &effective.sections().next().unwrap().keys;
    let names = Vec::from_iter(keys.iter().map(|it| &*it.name)).join(" ");
    assert_eq!(names, "name ports token_file token_env file mode links");
    assert!(matches!(keys[1].provenance, Provenance::Default));
}

#[test]
fn a_single_value_is_a_list_of_one() {
    assert_eq!(read("name = 'n'\nports = 7").0.unwrap().ports, [7]);
}

#[test]
fn each_error_names_file_line_and_key_but_no_value() {
    assert_eq!(
        error(""),
        "/etc/a.toml:1: `s.name` is missing; set it to text in quotes"
    );
    assert_eq!(
        error("name = 'n'\nfile = ['hunter2']"),
        "/etc/a.toml:3: `s.file` must be a path in quotes"
    );
    assert_eq!(
        error("token_fil = 'f'"),
        "/etc/a.toml:2: unknown key `s.token_fil`; the nearest known key is `s.token_file`"
    );
}

#[test]
fn a_lazy_key_is_checked_and_defaulted_only_when_it_is_asked_for() {
    let (sample, tree) = read("name = 'n'");
    assert_eq!(shown(&tree, "mode"), None);
    assert_eq!(sample.unwrap().inner.mode.get().unwrap(), Mode::Fast);
    assert_eq!(shown(&tree, "mode"), Some("fast".into()));

    let mode = read("name = 'n'\nmode = 'odd'").0.unwrap().inner.mode;
    let why = not_one_of("odd", &["fast", "slow"]);
    assert_eq!(
        mode.or("slow").unwrap_err().to_string(),
        format!("/etc/a.toml:3: `s.mode` {why}")
    );
}

#[test]
fn only_the_item_that_holds_a_secret_is_redacted() {
    let (sample, tree) = read("name = 'n'\nlinks = ['a', 'b?hunter2']");
    assert_eq!(sample.unwrap().links.unwrap().len(), 2);
    assert_eq!(shown(&tree, "links"), Some(vec!["a", "b"].into()));
}
