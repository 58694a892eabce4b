//! Entries that lie in the state folder as files of their own. Release 0.1.0 kept each so, and its
//! backups still do.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use serde::de::IgnoredAny;

use super::database::Value;
use crate::key::Key;

const FILES: [(&str, Key); 11] = [
    ("snapshot.json", Key::AppliedSnapshot),
    ("reading.json", Key::Checkpoint),
    ("recent-losses.json", Key::GuardWindow),
    ("key-files.json", Key::KeyFiles),
    ("marker-distrust.json", Key::MarkerDistrust),
    ("publisher.json", Key::Publisher),
    ("revocations.json", Key::Revocations),
    ("snapshot-serial.json", Key::SerialFloor),
    ("setup.json", Key::Setup),
    ("slurm.json", Key::Slurm),
    ("text-netgroup", Key::TextNetgroup),
];

#[derive(Clone)]
pub struct LooseFile {
    pub name: &'static str,
    pub value: Value,
}

pub fn holds_an_entry(name: &str) -> bool {
    FILES.iter().any(|it| it.0 == name)
}

/// `None` for a file that holds no entry, or that has gone meanwhile.
pub fn read(folder: &Path, name: &OsStr) -> Option<(Key, LooseFile)> {
    let (name, key) = FILES.into_iter().find(|(known, _)| name == *known)?;
    let json = match sup_io::atomic_file::if_there(fs::read(folder.join(name))).transpose()? {
        // This one holds a bare path.
        Ok(path) if key == Key::TextNetgroup => serde_json::to_vec(&path).ok(),
        Ok(json) => serde_json::from_slice::<IgnoredAny>(&json)
            .is_ok()
            .then_some(json),
        Err(_) => None,
    };
    let value = json.map_or(Value::Damaged, Value::Json);
    Some((key, LooseFile { name, value }))
}
