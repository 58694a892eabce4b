//! A master map and one file for each mount point, named as nsscache names them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sup_model::tables::automount::{Content, Mount, Settings};

pub const MASTER: &str = "auto.master";
const DIRECT: &str = "/-";
/// autofs ends a map's name at any of these, even in the middle of a path.
const KEYWORDS: [&str; 4] = ["-hosts", "-null", "-xfn", "--"];

pub struct Layout<'a> {
    pub master: &'a Path,
    /// That of the maps.
    pub folder: &'a Path,
    /// Of each map's name.
    pub ending: &'a str,
    /// Before each map in the master map.
    pub kind: &'a str,
    /// Whether the map of this mount point must keep away from this file.
    pub is_taken: &'a dyn Fn(&str, &Path) -> bool,
}

pub struct MapFile {
    pub path: PathBuf,
    /// Empty for the master map.
    pub mount_point: String,
    pub text: String,
}

impl MapFile {
    /// autofs notices a change to any other by itself.
    pub fn needs_reload(&self) -> bool {
        matches!(self.mount_point.as_str(), "" | DIRECT)
    }
}

impl Layout<'_> {
    /// Each comes before the one that names it, so the master map is the last.
    pub fn files(&self, mounts: &[Mount]) -> Vec<MapFile> {
        let mut files = vec![MapFile {
            path: self.master.into(),
            mount_point: String::new(),
            text: String::new(),
        }];
        let mut used = BTreeSet::from([
            self.master.into(),
            self.file(MASTER),
            self.file("auto.master.d"),
        ]);
        // Places in `files`.
        let (mut maps, mut direct) = (
            BTreeMap::<&str, usize>::new(),
            BTreeMap::<&Settings, usize>::new(),
        );
        for Mount {
            path,
            settings,
            content,
        } in mounts
        {
            let (above, key) = path.split();
            let mut add = |files: &mut Vec<MapFile>, mount_point: &str| {
                let path = self.free_file(mount_point, &used);
                used.insert(path.clone());
                let shown = escaped(&path);
                files.push(MapFile {
                    path,
                    mount_point: mount_point.into(),
                    text: String::new(),
                });
                (files.len() - 1, shown)
            };
            let (place, line) = match (content, maps.get(above).copied()) {
                (Content::Map, within) => {
                    let (own, file) = add(&mut files, path.as_str());
                    maps.insert(path.as_str(), own);
                    let options =
                        String::from_iter(settings.when_nested().flat_map(|it| [",", it]));
                    match within {
                        Some(place) => {
                            (place, format!("{key} -fstype=autofs{options} file:{file}"))
                        }
                        None => (0, format!("{path} {}{file} {settings}", self.kind)),
                    }
                }
                (Content::Entry(entry), Some(place)) => (place, format!("{key} {entry}")),
                (Content::Entry(entry), None) => {
                    let place = direct.entry(settings).or_insert_with(|| {
                        let (own, file) = add(&mut files, DIRECT);
                        push(
                            &mut files[0],
                            &format!("{DIRECT} {}{file} {settings}", self.kind),
                        );
                        own
                    });
                    (*place, format!("{path} {entry}"))
                }
                (Content::Outside(map, options), _) => {
                    // A master map takes no other marks in a value.
                    let plain = options
                        .iter()
                        .filter(|it| !it.contains(['/', '@', '+', '$']));
                    let words = [Vec::from_iter(plain).join(","), settings.to_string()];
                    (0, format!("{path} {map} {}", words.join(" ").trim()))
                }
            };
            push(&mut files[place], &line);
        }
        files.reverse();
        files
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join([name, self.ending].concat())
    }

    fn free_file(&self, mount_point: &str, used: &BTreeSet<PathBuf>) -> PathBuf {
        let mut stem = format!("auto.{}", mount_point[1..].replace(['/', '*'], "_"));
        if KEYWORDS.iter().any(|it| stem.contains(it)) {
            stem = stem.replace('-', "_");
        }
        let (mut file, mut number) = (self.file(&stem), 1);
        while used.contains(&file) || (self.is_taken)(mount_point, &file) {
            number += 1;
            file = self.file(&format!("{stem}.{number}"));
        }
        file
    }
}

fn push(file: &mut MapFile, line: &str) {
    file.text.extend([line.trim_end(), "\n"]);
}

fn escaped(file: &Path) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-@+".contains(c);
    let text = file.to_string_lossy();
    let chars = text
        .chars()
        .flat_map(|c| [(!is_plain(c)).then_some('\\'), Some(c)]);
    chars.flatten().collect()
}
