//! A generation, taken apart into what its writer was given.

use foldhash::HashMap;
use sup_cache::{
    Cache, Contents, Error, GroupEntry, NetgroupEntry, NetgroupMember, PasswordEntry, Record, User,
    UserEntry,
};
use sup_model::generation::View;

fn text(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|_| Error::Damaged)
}

pub fn contents<'a>(view: &View<'a>) -> Result<Contents<'a>, Error> {
    let cache = &view.cache;
    let mut contents = Contents {
        hides_members: cache.hides_members(),
        overrides: cache.overrides().collect::<Result<_, _>>()?,
        netgroups: netgroups(cache)?,
        tables: cache.tables(),
        ..Contents::default()
    };
    // The users' own lists give the members in one pass, but only of a gid that one group has.
    let mut places = HashMap::<u32, Option<usize>>::default();
    for group in cache.groups().iter() {
        let (group, place) = (group?, contents.groups.len());
        (places.entry(group.gid()).and_modify(|it| *it = None)).or_insert(Some(place));
        contents.groups.push(GroupEntry {
            name: text(group.name())?,
            gid: group.gid(),
            members: Vec::with_capacity(group.member_count()),
        });
    }
    for (user, place) in cache.users().iter().zip(0..) {
        let user = user?;
        for group in cache.gids(&user)?.filter_map(|gid| *places.get(&gid)?) {
            contents.groups[group].members.push(place);
        }
        contents.users.push(self::user(cache, &user)?);
        contents.passwords.extend(password(view, &user)?);
    }
    for (group, entry) in cache.groups().iter().zip(&mut contents.groups) {
        if places.get(&entry.gid) == Some(&None) {
            for name in group?.members()? {
                let place = (contents.users).binary_search_by(|it| it.name.as_bytes().cmp(name));
                let place = place.ok().and_then(|it| u32::try_from(it).ok());
                entry.members.push(place.ok_or(Error::Damaged)?);
            }
        }
    }
    Ok(contents)
}

fn user<'a>(cache: &Cache<'a>, user: &User<'a>) -> Result<UserEntry<'a>, Error> {
    Ok(UserEntry {
        name: text(user.name())?,
        uid: user.uid(),
        gid: user.gid(),
        gecos: text(user.gecos())?,
        home: text(user.home())?,
        shell: text(user.shell())?,
        account: cache.account(user)?,
        keys: cache.keys(user)?.map(text).collect::<Result<_, _>>()?,
    })
}

fn password<'a>(view: &View<'a>, user: &User<'a>) -> Result<Option<PasswordEntry<'a>>, Error> {
    let Some(password) = view.password(user) else {
        return Ok(None);
    };
    Ok(Some(PasswordEntry {
        name: text(user.name())?,
        uid: user.uid(),
        hash: text(password.hash)?,
        ageing: password.ageing,
    }))
}

fn netgroups<'a>(cache: &Cache<'a>) -> Result<Vec<NetgroupEntry<'a>>, Error> {
    let mut entries = Vec::new();
    for netgroup in cache.netgroups().iter() {
        let (netgroup, mut triples, mut netgroups) = (netgroup?, Vec::new(), Vec::new());
        for member in netgroup.members() {
            match member? {
                NetgroupMember::Triple([a, b, c]) => triples.push([text(a)?, text(b)?, text(c)?]),
                NetgroupMember::Netgroup(name) => netgroups.push(text(name)?),
            }
        }
        entries.push(NetgroupEntry {
            name: text(netgroup.name())?,
            triples,
            netgroups,
        });
    }
    Ok(entries)
}
