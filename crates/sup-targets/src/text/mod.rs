//! `[target.text]`: the maps and indexes that nsscache writes and libnss-cache reads.

mod audit;
mod automount;
mod files;
mod render;

use std::path::{Path, PathBuf};

use sup_config::{ConfigError, FilePath, Keys as _, Lazy, Subtable};
use sup_engine::{Live, Target, TargetError, TargetKind, TargetReport};
use sup_io::text;
use sup_model::map_format::Map;
use sup_policy::automount::Allowance;
use sup_store::Key;

use crate::leftovers::Leftovers;
use automount::Automount;
use files::MapFiles;

pub const KIND: TargetKind = TargetKind {
    name: "text",
    keys: TextKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Text::new(&section.read()?)?)),
};

sup_config::keys! {
    /// Writes [nsscache's maps and indexes](../guides/text-maps.md) after each sync, for hosts that
    /// use libnss-cache or read the files themselves.
    struct TextKeys {
        /// The folder to write to. libnss-cache reads `/etc`.
        /// Default: required
        dir: Lazy<FilePath>,
        /// The maps to write: any of `passwd`, `group`, `shadow`, `sshkey`, `netgroup` and `automount`.
        /// Default: all
        maps: Lazy<Vec<String>>,
        /// While the source has no netgroups, SUP leaves a `netgroup` file that it did not write alone.
        /// Default: `true`, unless `maps` is set
        spare_netgroup: Lazy<bool>,
        /// What the automount maps may hold [beyond the safe default](../guides/automount.md#what-the-site-must-allow).
        automount_allow: Vec<Allowance> = [],
        /// Leaves the master map to you, and writes only the automount maps that it names.
        local_automount_master: bool = false,
        /// Another name or path for a map. A relative one starts at `dir`. SUP refuses the host's
        /// own `/etc/passwd`, `/etc/group`, `/etc/shadow` and `/etc/gshadow`.
        files: Subtable<FileKeys> as table,
    }
}

sup_config::keys! {
    struct FileKeys {
        /// The shadow map.
        shadow: Lazy<FileName> = "shadow.cache",
        /// The map of SSH keys.
        sshkey: Lazy<FileName> = "sshkey.cache",
        /// The passwd map.
        passwd: Lazy<FileName> = "passwd.cache",
        /// The group map.
        group: Lazy<FileName> = "group.cache",
        /// The netgroup map.
        netgroup: Lazy<FileName> = "netgroup",
        /// The master map of autofs. The other maps lie beside it, and end as it does after `auto.master`.
        automount: Lazy<FileName> = "auto.master",
    }
}

impl FileKeys {
    fn of(&self, map: Map) -> &Lazy<FileName> {
        match map {
            Map::Shadow => &self.shadow,
            Map::Sshkey => &self.sshkey,
            Map::Passwd => &self.passwd,
            Map::Group => &self.group,
            Map::Netgroup => &self.netgroup,
        }
    }
}

struct FileName(PathBuf);

sup_config::from_text!(FileName, "a path in quotes", |text| {
    (!text.is_empty()).then(|| Self(text.into()))
});

/// In the order of writing. PAM refuses a user who is in passwd but not yet in shadow.
const MAPS: [Map; 5] = [
    Map::Shadow,
    Map::Sshkey,
    Map::Passwd,
    Map::Group,
    Map::Netgroup,
];
const LOCAL_FILES: [&str; 4] = ["/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"];
struct Text {
    maps: Vec<(Map, PathBuf)>,
    spares_netgroup: bool,
    automount: Option<Automount>,
}

impl Text {
    fn new(keys: &TextKeys) -> Result<Self, ConfigError> {
        let FilePath(dir) = keys.dir.require("the folder to write the maps to")?;
        let names = [&MAPS.map(Map::name)[..], &[automount::NAME]].concat();
        let chosen = keys.maps.or_imply(names.clone())?;
        if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
            let why = format!("holds {unknown:?}, but the maps are {}", names.join(", "));
            return Err(keys.maps.invalid(why));
        }

        let files = keys.files.read()?;
        let free_path = |key: &Lazy<FileName>, taken: &[(Map, PathBuf)]| {
            let path = dir.join(key.get()?.0);
            if is_local_file(&path) || taken.iter().any(|(_, other)| *other == path) {
                let path = path.display();
                return Err(key.invalid(format!(
                    "would overwrite {path}, which holds other entries. Choose another name"
                )));
            }
            Ok(path)
        };
        let mut maps = Vec::new();
        for map in MAPS {
            if chosen.iter().any(|name| name == map.name()) {
                maps.push((map, free_path(files.of(map), &maps)?));
            }
        }
        let spares_netgroup = keys.spare_netgroup.or_imply(!keys.maps.is_set())?;
        let master = free_path(&files.automount, &maps)?;
        let automount = (chosen.iter().any(|it| it == automount::NAME)).then(|| Automount {
            master,
            has_local_master: keys.local_automount_master,
            is_listed: keys.maps.is_set(),
            allowed: keys.automount_allow.clone(),
        });
        Ok(Self {
            maps,
            automount,
            spares_netgroup,
        })
    }

    /// The default name may be that of the admin's own /etc/netgroup. An empty map must not wipe it.
    fn would_wipe(&self, path: &Path, text: &[u8], live: Live<'_>) -> bool {
        let written = live.store.get::<Vec<u8>>(Key::TextNetgroup);
        let is_own = live.writer().is_some()
            && written.is_ok_and(|it| it == path.as_os_str().as_encoded_bytes());
        text.is_empty() && self.spares_netgroup && !is_own && path.exists()
    }
}

fn is_local_file(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    LOCAL_FILES.iter().any(|local| real == Path::new(local))
}

/// By what the files hold now, since some may have been replaced.
fn leftovers(maps: &[MapFiles]) -> Leftovers {
    let mut leftovers = Leftovers::default();
    for files in maps {
        let old = text::read(files.path()).unwrap_or_default();
        let why = "since SUP cannot replace the text maps. Mend that, and run `sup-builder sync`";
        for (user, what) in audit::losses(files.kind, &old, &text::lossy(files.text())) {
            leftovers.note(user, what, why);
        }
    }
    leftovers
}

impl Target for Text {
    fn name(&self) -> &'static str {
        KIND.name
    }

    /// In /etc, this host's own libnss-cache reads the maps.
    fn follows_cluster(&self) -> bool {
        let is_etc = |dir: &Path| dir.canonicalize().is_ok_and(|it| it == Path::new("/etc"));
        !(self.maps.iter()).any(|(_, path)| path.parent().is_some_and(is_etc))
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let (wanted, writer) = (live.wanted, live.writer());
        let mut stale = Vec::new();
        for (map, path) in &self.maps {
            let rendered = render::map(*map, wanted)?;
            if *map == Map::Netgroup {
                if self.would_wipe(path, &rendered.text, live) {
                    continue;
                }
                if let Some(writer) = writer.filter(|_| !rendered.text.is_empty()) {
                    let path = path.as_os_str().as_encoded_bytes().to_vec();
                    report.attempt(|_| Ok(writer.set(Key::TextNetgroup, &path)?));
                }
            }
            stale.extend(
                Some(MapFiles::new(*map, path, rendered)).filter(|files| !files.are_current()),
            );
        }
        if writer.is_some() {
            files::replace(&stale).inspect_err(|_| leftovers(&stale).report(report))?;
        }
        let changes = stale
            .iter()
            .map(|files| format!("write {}", files.path().display()));
        report.changes.extend(changes);
        (self.automount.iter()).try_for_each(|it| it.apply(live, report))
    }
}
