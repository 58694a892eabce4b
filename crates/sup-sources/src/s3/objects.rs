//! A map as a JSON array of `{"Key": name, "Value": {…}}`.

use serde_json::Value;
use sup_io::json::{self, shape};
use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::checked::{Moment, fold_case};
use sup_model::map_format::Map;
use sup_model::origin::Origin;
use sup_model::records::{Member, RawGroup, RawId, RawRecords, RawUser};

use crate::ageing::{Ageing, Days};
use crate::maps::shadow::ShadowEntry;
use crate::maps::{self, MapReader, key_list};

struct Item<'a> {
    origin: Origin,
    name: String,
    value: &'a Value,
}

impl Item<'_> {
    fn text(&self, field: &str) -> String {
        scalar(&self.value[field])
    }

    /// A list, or one string with an entry on each line.
    fn list(&self, field: &str) -> Vec<String> {
        match &self.value[field] {
            Value::Array(entries) => entries.iter().map(scalar).collect(),
            single => scalar(single).lines().map(String::from).collect(),
        }
    }
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The error says why `body` is no map.
pub fn parse(
    map: Map,
    place: &str,
    body: Vec<u8>,
    size_limit: ByteSize,
    maps: &mut MapReader,
) -> Result<(), String> {
    let text::Decoded { text, with_strays } =
        text::decode_file(&body).map_err(|cause| cause.to_string())?;
    shape::check(text.as_bytes(), size_limit).map_err(|growth| format!("it has {growth}"))?;
    // The parser's own message may quote the text, which may be a hash.
    let array: Vec<Value> = serde_json::from_str(&text).map_err(|error| {
        format!(
            "it is not a JSON array of Key and Value (line {}, column {})",
            error.line(),
            error.column()
        )
    })?;
    check_items(map, &array)?;
    let listed = array.iter().map(|item| most_items(map, &item["Value"]));
    let counted = maps.quota.check_records(array.len());
    let counted = counted.and_then(|()| maps.items.spend(listed.sum()));
    counted.map_err(|excess| format!("it has {excess}"))?;

    let (records, password_hashes) = (&mut maps.records, maps.password_hashes);
    let now = sup_engine::now();
    let items = array.iter().zip(1..).map(|(item, number)| Item {
        origin: Origin::Named(format!("{place}, item {number}").into()),
        name: scalar(&item["Key"]),
        value: &item["Value"],
    });
    match map {
        Map::Passwd => {
            records.users.extend(items.map(user));
            let paths = json::Latin1Paths::default();
            with_strays.inspect(|document| paths.note(document));
            records.mark_strays(&paths);
        }
        Map::Group => records.groups.extend(items.map(group)),
        Map::Shadow => add_to_users(items, records, |item, user| {
            add_shadow(item, user, password_hashes, now)
        }),
        Map::Sshkey => add_to_users(items, records, add_keys),
        Map::Netgroup => {}
    }
    Ok(())
}

/// A list of errors is an array too. In shadow, one broken item may be all that has ended somebody.
fn check_items(map: Map, array: &[Value]) -> Result<(), String> {
    let is_item = |it: &Value| !scalar(&it["Key"]).is_empty() && it["Value"].is_object();
    match array.iter().position(|it| !is_item(it)) {
        Some(place) if map == Map::Shadow || !array.iter().any(is_item) => Err(format!(
            "item {} is not a Key with a Value. Check that it is the map, and publish it again",
            place + 1
        )),
        _ => Ok(()),
    }
}

/// No fewer than parsing finds.
fn most_items(map: Map, value: &Value) -> usize {
    let parts = |entry| 1 + scalar(entry).matches(['\n', ',']).count();
    let list = match map {
        Map::Group => value.get("members"),
        Map::Sshkey => value.get("sshPublicKey"),
        _ => None,
    };
    json::items(list).iter().map(parts).sum()
}

fn user(item: Item<'_>) -> RawUser {
    RawUser {
        uid: RawId::parse(&item.text("uid")),
        gid: RawId::parse(&item.text("gid")),
        gecos: item.text("comment").into(),
        home: item.text("home").into(),
        shell: item.text("shell").into(),
        ..RawUser::new(item.origin, item.name.into())
    }
}

fn group(item: Item<'_>) -> RawGroup {
    let members = item.list("members");
    RawGroup {
        alternatives: Vec::new(),
        may_grant: true,
        stable_id: None,
        gid: RawId::parse(&item.text("gid")),
        members: members
            .iter()
            .map(|name| Member::Name(name.trim().into()))
            .collect(),
        handle: None,
        origin: item.origin,
        name: item.name,
    }
}

fn add_to_users<'a>(
    items: impl Iterator<Item = Item<'a>>,
    records: &mut RawRecords,
    add: impl Fn(&Item<'_>, &mut RawUser),
) {
    let by_name = maps::users_by_name(&mut records.users);
    for item in items {
        let places = by_name.get(fold_case(item.name.trim()));
        places.for_each(|it| add(&item, &mut records.users[it]));
    }
}

fn add_shadow(item: &Item<'_>, user: &mut RawUser, with_hash: bool, now: Moment) {
    let days =
        ["lstchg", "min", "max", "warn", "inact"].map(|field| Days::parse(&item.text(field)));
    let hash = with_hash.then(|| item.text("passwd"));
    let entry = ShadowEntry {
        origin: &item.origin,
        hash: hash.as_deref(),
        ageing: Ageing(days),
        expiry: &item.text("expire"),
    };
    entry.apply(user, now);
}

fn add_keys(item: &Item<'_>, user: &mut RawUser) {
    // A text stays whole, since options may stand on the line before their key.
    for entry in json::items(item.value.get("sshPublicKey"))
        .iter()
        .map(scalar)
    {
        user.keys
            .extend(key_list::parse(&entry).unwrap_or_else(|| vec![entry]));
    }
}
