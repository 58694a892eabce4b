//! `cache = files`, which becomes `[target.text]`.

use std::path::Path;

use sup_config::ConfigError;

use super::maps::{Map, Maps};
use crate::translation::{Translation, Weight};

const MASTER: &str = "auto.master";

pub fn translate(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let mut common_dir = None;
    let mut written = Vec::new();
    for map in maps.all() {
        if let Some(cache) = map.get("cache").filter(|cache| cache.value != "files") {
            let why =
                "must be files: SUP writes its own cache and text maps, and no other database";
            out.remark(Weight::Gap, cache, why);
            continue;
        }
        let dir = map.require("files_dir")?;
        let suffix = map.options.get("files_cache_filename_suffix");
        let name = file_name(map);
        let path = Path::new(&dir.value).join(&name);
        let cause = suffix.unwrap_or(dir);
        if ["/etc/passwd", "/etc/group", "/etc/shadow"]
            .iter()
            .any(|local| path == Path::new(local))
        {
            let why = format!(
                "would have SUP replace the local accounts in /etc/{name}. Set it to cache"
            );
            out.remark(Weight::Gap, cause, why);
            continue;
        }
        let key = format!("target.text.files.{}", map.name);
        if common_dir.get_or_insert(dir).value != dir.value {
            let path =
                std::path::absolute(dir.place.file.with_file_name("").join(&path)).unwrap_or(path);
            out.set(&key, &*path.to_string_lossy(), dir);
        } else if name != usual_name(map.name) {
            out.set(&key, name, cause);
        }
        if map.name == "netgroup" {
            // nsscache never writes an empty map, so the file may be the admin's own.
            out.set("target.text.spare_netgroup", true, &maps.listed);
        }
        let local = map.get("files_local_automount_master");
        if let Some(local) = local.filter(|it| map.name == "automount" && it.value == "yes") {
            out.set("target.text.local_automount_master", true, local);
        }
        written.push(map.name);
    }
    if !written.is_empty() {
        out.copy("target.text.dir", common_dir);
        out.set("target.text.maps", written, &maps.listed);
    }
    Ok(())
}

pub fn file_name(map: &Map) -> String {
    let stem = if map.name == "automount" {
        MASTER
    } else {
        map.name
    };
    let suffix = map.options.get("files_cache_filename_suffix");
    match suffix.map_or("cache", |it| &it.value) {
        "" => stem.into(),
        suffix => format!("{stem}.{suffix}"),
    }
}

fn usual_name(map: &str) -> String {
    match map {
        "netgroup" => map.into(),
        "automount" => MASTER.into(),
        _ => format!("{map}.cache"),
    }
}
