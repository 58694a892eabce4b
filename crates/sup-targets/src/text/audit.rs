//! What a map that could not be replaced still gives.

use std::collections::{HashMap, HashSet};

use sup_model::map_format::Map;
use sup_policy::access::NOLOGIN;

/// Each user to whom the `old` text gives something that the `new` one does not, with what that is.
pub fn losses<'a>(map: Map, old: &'a str, new: &'a str) -> Vec<(&'a str, String)> {
    let separator = if map == Map::Netgroup { ' ' } else { ':' };
    let entries = |text: &'a str| {
        (text.lines()).map(move |line| line.split_once(separator).unwrap_or((line, "")))
    };
    let new = HashMap::<_, _>::from_iter(entries(new));
    let mut losses = Vec::new();
    for (name, old) in entries(old) {
        let new = new.get(name).copied();
        if new == Some(old) {
            continue;
        }
        let own = |is_lost: bool, what: &str| Vec::from_iter(is_lost.then(|| (name, what.into())));
        losses.extend(match map {
            Map::Passwd => own(
                can_log_in(old) && !new.is_some_and(can_log_in),
                "can still log in",
            ),
            Map::Shadow => own(
                is_shadow_wider(old, new),
                "still has their old password or expiry",
            ),
            Map::Sshkey => {
                let is_lost = gone(keys(old), keys(new.unwrap_or_default()))
                    .next()
                    .is_some();
                own(is_lost, "still has a revoked key")
            }
            Map::Group => gone(members(old), members(new.unwrap_or_default()))
                .map(|user| (user, format!("is still in group {name}")))
                .collect(),
            Map::Netgroup => gone(old.split(' '), new.unwrap_or_default().split(' '))
                .filter_map(|triple| triple.split(',').nth(1))
                .filter(|user| !matches!(*user, "" | "-"))
                .map(|user| (user, format!("is still in netgroup {name}")))
                .collect(),
        });
    }
    losses
}

fn gone<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = &'a str> {
    let new = HashSet::<_>::from_iter(new);
    old.filter(move |it| !it.is_empty() && !new.contains(it))
}

fn can_log_in(entry: &str) -> bool {
    entry.rsplit(':').next() != Some(NOLOGIN)
}

fn members(entry: &str) -> impl Iterator<Item = &str> {
    entry.rsplit(':').next().unwrap_or_default().split(',')
}

/// Of a list as Python prints it.
fn keys(entry: &str) -> impl Iterator<Item = &str> {
    (entry.split(", ")).map(|it| it.trim_matches(['[', ']', '\'', '"']))
}

fn is_shadow_wider(old: &str, new: Option<&str>) -> bool {
    const PARKED: i64 = 1;
    let expiry = |entry: &str| {
        let day = entry.split(':').nth(6).and_then(|it| it.parse().ok());
        day.unwrap_or(i64::MAX)
    };
    let hash = |entry| {
        str::split(entry, ':')
            .next()
            .filter(|it| !it.starts_with(['*', '!']))
    };
    let is_narrower =
        |new| expiry(new) < expiry(old) || hash(old).is_some_and(|it| Some(it) != hash(new));
    expiry(old) > PARKED && new.is_none_or(is_narrower)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_who_lose_something_are_named() {
        for (map, old, new, expected) in [
            (
                Map::Passwd,
                "a:x:1:1::/:/bin/sh\nb:x:2:1::/:/bin/sh\nc:x:3:1::/:/usr/sbin/nologin\nd:x:4:1::/:/bin/sh",
                "b:x:2:1::/:/usr/sbin/nologin\nd:x:4:1:D:/:/bin/zsh\ne:x:5:1::/:/bin/sh",
                &["a", "b"][..],
            ),
            (
                Map::Shadow,
                "a:*:::::::\nb:$6$x:::::::\nc:*::::::1:\nd:*::::::9:\ne:*:::::::\nf:*:::::::",
                "a:*::::::1:\nb:$6$y:::::::\nd:*:::::::\ne:$6$z:::::::",
                &["a", "b", "f"],
            ),
            (
                Map::Sshkey,
                "a:['k 1', 'k 2']\nb:['k 3']\nc:\nd:['k 5']",
                "a:['k 2']\nb:['k 3', 'k 4']\nd:",
                &["a", "d"],
            ),
            (
                Map::Group,
                "g:x:1:a,b\nh:x:2:c\ni:x:3:",
                "g:x:1:b,d",
                &["a", "c"],
            ),
            (Map::Netgroup, "n (,a,) (h,-,) (,b,) sub", "n (,b,)", &["a"]),
        ] {
            let named = Vec::from_iter(losses(map, old, new).into_iter().map(|it| it.0));
            assert_eq!(named, expected, "{}", map.name());
        }
    }
}
