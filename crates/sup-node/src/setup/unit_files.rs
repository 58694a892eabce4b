//! The command by which systemd starts a service. It is read from the files, since systemd may not be
//! running, and `systemctl show` loses the quotes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sup_io::text::{content_lines, lossy};

/// The first hides the later ones.
const FOLDERS: [&str; 9] = [
    "/etc/systemd/system.control",
    "/run/systemd/transient",
    "/run/systemd/generator.early",
    "/etc/systemd/system",
    "/run/systemd/system",
    "/run/systemd/generator",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// A text, and where the admin can change it.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub origin: String,
}

impl Word {
    pub fn with(&self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            origin: self.origin.clone(),
        }
    }

    fn split(&self) -> Vec<Self> {
        let words = shlex::split(&self.text).unwrap_or_default();
        words.into_iter().map(|text| self.with(text)).collect()
    }
}

/// For each of these services that is installed and not masked. One may be an alias of another.
pub fn commands(services: &[&'static str]) -> Vec<Vec<Word>> {
    let real_name = |service: &&'static str| {
        let target = find(service).and_then(|file| file.read_link().ok());
        let is_target = |name: &&&str| target.as_ref().is_some_and(|it| it.ends_with(name));
        *services.iter().find(is_target).unwrap_or(service)
    };
    let command = |service: &&str| {
        let file = find(service).filter(|file| file.is_file())?;
        let names = Vec::from_iter(services.iter().filter(|it| real_name(it) == *service));
        let files = [file].into_iter().chain(drop_ins(&names));
        start_command(files.flat_map(|file| assignments(&file)))
    };
    let real = services.iter().filter(|it| real_name(it) == **it);
    real.filter_map(command).collect()
}

fn find(unit: &str) -> Option<PathBuf> {
    let mut files = FOLDERS.iter().map(|folder| Path::new(folder).join(unit));
    files.find(|file| file.symlink_metadata().is_ok())
}

fn drop_ins(names: &[&&str]) -> impl Iterator<Item = PathBuf> + use<> {
    let mut by_name = BTreeMap::new();
    for folder in FOLDERS {
        for name in names.iter().copied().chain([&"service"]) {
            let entries = fs::read_dir(format!("{folder}/{name}.d")).into_iter();
            for entry in entries.flatten().flatten() {
                by_name.entry(entry.file_name()).or_insert(entry.path());
            }
        }
    }
    (by_name.into_values()).filter(|file| file.extension().is_some_and(|it| it == "conf"))
}

pub(super) fn start_command(settings: impl Iterator<Item = (String, Word)>) -> Option<Vec<Word>> {
    let mut lists = BTreeMap::<String, Vec<Word>>::new();
    for (key, value) in settings {
        // Of the specifiers, only the user's name is likely in a keys command.
        let parts = value.text.split("%%").map(|it| it.replace("%u", "root"));
        match Vec::from_iter(parts).join("%") {
            text if text.is_empty() => _ = lists.remove(&key),
            text => lists.entry(key).or_default().push(value.with(text)),
        }
    }
    let list = |key: &str| lists.get(key).into_iter().flatten();
    let mut variables = BTreeMap::new();
    for word in list("Environment").flat_map(Word::split) {
        let assignment = word.text.split_once('=');
        variables.extend(assignment.map(|(name, value)| (name.to_owned(), word.with(value))));
    }
    let files = list("EnvironmentFile").flat_map(|it| glob::glob(it.text.trim_start_matches('-')));
    for (name, mut value) in files.flatten().flatten().flat_map(|it| assignments(&it)) {
        if is_quoted(&value.text) {
            value.text = shlex::split(&value.text).unwrap_or_default().join(" ");
        }
        variables.insert(name, value);
    }
    let words = list("ExecStart").next()?.split().into_iter();
    Some(words.flat_map(|it| expand(it, &variables)).collect())
}

/// `$NAME` gives any number of words, and `${NAME}` stays inside its word.
fn expand(mut word: Word, variables: &BTreeMap<String, Word>) -> Vec<Word> {
    if let Some(name) = word.text.strip_prefix('$')
        && !name.starts_with('{')
    {
        return variables.get(name).map(Word::split).unwrap_or_default();
    }
    for (name, value) in variables {
        let reference = format!("${{{name}}}");
        if word.text.contains(&reference) {
            word = value.with(word.text.replace(&reference, &value.text));
        }
    }
    vec![word]
}

/// Of a unit or a file of variables. Only root may be able to read it.
pub(super) fn assignments(file: &Path) -> Vec<(String, Word)> {
    let bytes = fs::read(file).unwrap_or_default();
    let (text, mut all) = (lossy(&bytes), Vec::new());
    let mut lines = content_lines(&text).filter(|(_, line)| !line.starts_with(';'));
    while let Some((number, line)) = lines.next() {
        let Some((key, value)) = line.split_once('=') else {
            continue;
        };
        let mut text = String::from(value.trim_start());
        while (text.ends_with('\\') || is_quoted(&text) && shlex::split(&text).is_none())
            && let Some((_, more)) = lines.next()
        {
            text = format!("{} {more}", text.trim_end_matches('\\'));
        }
        let origin = format!("{}:{number}", file.display());
        all.push((key.trim_end().into(), Word { text, origin }));
    }
    all
}

fn is_quoted(value: &str) -> bool {
    value.starts_with(['"', '\''])
}
