use std::ffi::OsString;
use std::io::Write;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use sup_cache::{Cache, Record, Records};
use sup_model::map_format::{self, Map};

use crate::context::{Context, print};
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = map_parser())]
    map: Map,
    /// A name or, for passwd and group, an id. Without one, all entries. Exit status 2 if not found
    key: Option<OsString>,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let live = context.store.served()?;
    let key = arguments.key.as_ref().map(|key| key.as_encoded_bytes());
    let text = entries(&live.cache()?, arguments.map, key).map_err(|error| live.flawed(error))?;
    let text = text.ok_or(Error::NoSuchKey)?;
    print(|out| out.write_all(&text))
}

type Found<T> = Result<Option<T>, sup_cache::Error>;

fn entries(cache: &Cache<'_>, map: Map, key: Option<&[u8]>) -> Found<Vec<u8>> {
    let id = key.and_then(|key| str::from_utf8(key).ok()?.parse::<u32>().ok());
    let (users, groups) = (cache.users(), cache.groups());
    match map {
        Map::Passwd => {
            let by_id = id.map_or(Ok(None), |uid| cache.user_by_uid(uid))?;
            render(users, key, by_id, |user, out| {
                map_format::passwd(user, out);
                Ok(())
            })
        }
        Map::Group => {
            let by_id = id.map_or(Ok(None), |gid| cache.group_by_gid(gid))?;
            render(groups, key, by_id, map_format::group)
        }
        Map::Shadow => render(users, key, None, |user, out| {
            map_format::shadow(cache, user, None, sup_engine::now(), out)
        }),
        Map::Sshkey => render(users, key, None, |user, out| {
            map_format::keys(cache, user, out)
        }),
        Map::Netgroup => render(cache.netgroups(), key, None, map_format::netgroup),
    }
}

/// The lines of the record that `key` names, or without a key those of all records.
fn render<'a, R: Record<'a>>(
    records: &Records<'a, R>,
    key: Option<&[u8]>,
    by_id: Option<R>,
    write: impl Fn(&R, &mut Vec<u8>) -> Result<(), sup_cache::Error>,
) -> Found<Vec<u8>> {
    let mut text = Vec::new();
    match key {
        None => records
            .iter()
            .try_for_each(|record| write(&record?, &mut text))?,
        Some(name) => match by_id.or(records.by_name(name)?) {
            Some(record) => write(&record, &mut text)?,
            None => return Ok(None),
        },
    }
    Ok(Some(text))
}

fn map_parser() -> impl TypedValueParser<Value = Map> {
    let named = |name: String| {
        Map::ALL
            .into_iter()
            .find(|it| it.name() == name)
            .ok_or("no such map")
    };
    PossibleValuesParser::new(Map::ALL.map(Map::name)).try_map(named)
}
