//! `[target.text]`: the maps and indexes that nsscache writes and libnss-cache reads.

mod files;
mod render;

use std::path::{Path, PathBuf};

use sup_config::{ConfigError, Section};
use sup_engine::{Live, Target, TargetError, TargetKind, TargetReport};
use sup_model::map_format::Map;
use sup_store::Key;

use files::MapFiles;

pub const KIND: TargetKind = TargetKind {
    name: "text",
    keys: &[&["dir", "maps", "files"]],
    read: |section| Ok(Box::new(Text::read(section)?)),
};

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
    /// Whether `maps` was written out, rather than being all by default.
    are_chosen: bool,
}

impl Text {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let missing = || section.missing("dir", "the folder to write the maps to");
        let dir = section.path("dir")?.ok_or_else(missing)?;
        let names = MAPS.map(Map::name);
        let chosen: Vec<String> = section.get_or_imply("maps", names.to_vec())?;
        if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(section.invalid(
                "maps",
                format!("holds {unknown:?}, but the maps are {}", names.join(", ")),
            ));
        }

        let files = section.section("files", &names)?;
        let mut maps: Vec<(Map, PathBuf)> = Vec::new();
        for map in MAPS {
            if !chosen.iter().any(|name| name == map.name()) {
                continue;
            }
            let suffix = if map == Map::Netgroup { "" } else { ".cache" };
            let name: PathBuf = files.get_or(map.name(), format!("{}{suffix}", map.name()))?;
            let path = dir.join(name);
            if is_local_file(&path) || maps.iter().any(|(_, other)| *other == path) {
                let why = format!(
                    "would overwrite {}, which holds other entries. Choose another name",
                    path.display()
                );
                return Err(files.invalid(map.name(), why));
            }
            maps.push((map, path));
        }
        let are_chosen = section.has("maps");
        Ok(Self { maps, are_chosen })
    }

    /// The default name may be that of the admin's own /etc/netgroup. An empty map must not wipe it.
    fn would_wipe(&self, path: &Path, text: &[u8], live: Live<'_>) -> bool {
        let written = live.store.get::<Vec<u8>>(Key::TextNetgroup);
        let is_own = live.writer().is_some()
            && written.is_ok_and(|it| it == path.as_os_str().as_encoded_bytes());
        text.is_empty() && !self.are_chosen && !is_own && path.exists()
    }
}

fn is_local_file(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    LOCAL_FILES.iter().any(|local| real == Path::new(local))
}

impl Target for Text {
    fn name(&self) -> &'static str {
        KIND.name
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
                    writer.set(
                        Key::TextNetgroup,
                        &path.as_os_str().as_encoded_bytes().to_vec(),
                    )?;
                }
            }
            stale.extend(
                Some(MapFiles::new(*map, path, rendered)).filter(|files| !files.are_current()),
            );
        }
        if writer.is_some() {
            files::replace(&stale)?;
        }
        let changes = stale
            .iter()
            .map(|files| format!("write {}", files.path().display()));
        report.changes.extend(changes);
        Ok(())
    }
}
