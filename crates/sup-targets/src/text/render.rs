//! The bytes of a map and of its indexes.

use sup_cache::{Error, Record, Records};
use sup_model::generation::View;
use sup_model::map_format::{self, Map};

pub struct Rendered {
    pub text: Vec<u8>,
    /// Each with the ending of its file's name.
    pub indexes: Vec<(&'static str, Vec<u8>)>,
}

pub fn map(map: Map, view: &View<'_>) -> Result<Rendered, Error> {
    let cache = &view.cache;
    match map {
        Map::Passwd => indexed(
            cache.users(),
            Some(("ixuid", |user| user.uid())),
            |user, out| {
                map_format::passwd(user, out);
                Ok(())
            },
        ),
        Map::Group => indexed(
            cache.groups(),
            Some(("ixgid", |group| group.gid())),
            map_format::group,
        ),
        Map::Shadow => indexed(cache.users(), None, |user, out| {
            map_format::shadow(cache, user, view.password(user), sup_engine::now(), out)
        }),
        Map::Sshkey => indexed(cache.users(), None, |user, out| {
            map_format::push_line(&[user.name(), &python_list(cache.keys(user)?)], out);
            Ok(())
        }),
        Map::Netgroup => {
            let text = indexed(cache.netgroups(), None, map_format::netgroup)?.text;
            Ok(Rendered {
                text,
                indexes: Vec::new(),
            })
        }
    }
}

type IdIndex<R> = (&'static str, fn(&R) -> u32);

fn indexed<'a, R: Record<'a>>(
    records: &Records<'a, R>,
    id_index: Option<IdIndex<R>>,
    line: impl Fn(&R, &mut Vec<u8>) -> Result<(), Error>,
) -> Result<Rendered, Error> {
    let (mut text, mut names, mut ids) = (Vec::new(), Vec::new(), Vec::new());
    for record in records.iter() {
        let record = record?;
        names.push((record.name().to_vec(), text.len()));
        if let Some((_, id_of)) = id_index {
            let id = id_of(&record);
            // libnss-cache asks for an id as a signed number cut to ten characters, so one from 2³¹
            // is listed that way too. If the key leads to a neighbour, it scans the map.
            let keys = [
                id.to_string(),
                format!("{:.10}", id.cast_signed().to_string()),
            ];
            ids.extend(keys.map(|key| (key.into_bytes(), text.len())));
        }
        line(&record, &mut text)?;
    }
    let mut indexes = vec![("ixname", index(names))];
    indexes.extend(id_index.map(|(ending, _)| (ending, index(ids))));
    Ok(Rendered { text, indexes })
}

/// Lines of equal width in byte order: key, NUL, the offset of its entry, and NULs. Of entries that
/// share a key the first is listed, which is the lowest name.
fn index(mut entries: Vec<(Vec<u8>, usize)>) -> Vec<u8> {
    entries.sort_unstable();
    entries.dedup_by(|later, earlier| later.0 == earlier.0);
    let longest_key = entries.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
    let last_offset = entries.iter().map(|&(_, offset)| offset).max().unwrap_or(0);
    let width = longest_key + last_offset.to_string().len() + 2;
    let mut index = Vec::with_capacity(entries.len() * (width + 1));
    for (key, offset) in entries {
        let end = index.len() + width;
        index.extend([&key[..], b"\0", offset.to_string().as_bytes()].concat());
        index.resize(end, 0);
        index.push(b'\n');
    }
    index
}

/// Keys as Python prints a list of strings, or nothing if there are none.
fn python_list<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let strings: Vec<Vec<u8>> = keys.map(python_string).collect();
    if strings.is_empty() {
        return Vec::new();
    }
    [b"[", &strings.join(&b", "[..])[..], b"]"].concat()
}

fn python_string(key: &[u8]) -> Vec<u8> {
    let quote = if key.contains(&b'\'') && !key.contains(&b'"') {
        b'"'
    } else {
        b'\''
    };
    let mut string = vec![quote];
    for &byte in key {
        match byte {
            b'\t' => string.extend(b"\\t"),
            _ if byte == quote || byte == b'\\' => string.extend([b'\\', byte]),
            _ => string.push(byte),
        }
    }
    string.push(quote);
    string
}
