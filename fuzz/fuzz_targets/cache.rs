//! The input is a cache and then, from the next magic number on, its file of passwords.

#![no_main]

use std::hint::black_box;

use libfuzzer_sys::fuzz_target;
use sup_cache::{Cache, Error, Group, Passwords, Record, Records, User};
use sup_fuzz::NOW;
use sup_model::checked::Moment;
use sup_model::overrides::Override;
use sup_model::tables::Tables;

const MAGIC: &[u8] = b"SUPCACHE";
const LENGTH_AT: usize = MAGIC.len() + 4;

fuzz_target!(|input: &[u8]| {
    let second = (1..input.len()).find(|&at| input[at..].starts_with(MAGIC));
    let (cache, passwords) = input.split_at(second.unwrap_or(input.len()));
    check(cache, passwords);
    check(&mended(cache), &mended(passwords));
});

/// With the right length and checksum, which a mutation would almost never leave.
fn mended(file: &[u8]) -> Vec<u8> {
    let (mut mended, length) = (file.to_vec(), u32::try_from(file.len()).unwrap());
    if let Some(field) = mended.get_mut(LENGTH_AT..LENGTH_AT + 4) {
        field.copy_from_slice(&length.to_le_bytes());
    }
    if let Some((body, checksum)) = mended.split_last_chunk_mut() {
        *checksum = crc32fast::hash(body).to_le_bytes();
    }
    mended
}

fn check(file: &[u8], passwords: &[u8]) {
    let is_sound = sup_cache::verify(file).is_ok();
    let has_sound_passwords = sup_cache::verify_passwords(passwords).is_ok();
    let Ok(cache) = Cache::open(file) else {
        assert!(!is_sound);
        return;
    };
    let passwords = Passwords::open(passwords);
    assert!(passwords.is_ok() || !has_sound_passwords);

    let (mut users, mut groups) = (reachable(cache.users()), reachable(cache.groups()));
    let uids = Vec::from_iter(users.iter().map(User::uid));
    let gids = Vec::from_iter(groups.iter().map(Group::gid));
    for id in [&uids[..], &gids, &[0, 2001, 3001, u32::MAX]].concat() {
        let (user, group) = (cache.user_by_uid(id), cache.group_by_gid(id));
        users.extend(user.ok().flatten().inspect(|it| assert_eq!(it.uid(), id)));
        groups.extend(group.ok().flatten().inspect(|it| assert_eq!(it.gid(), id)));
    }

    for user in &users {
        black_box(read_user(&cache, user).is_ok());
        if let Ok(Some(password)) = passwords.as_ref().map_or(Ok(None), |it| it.of(user)) {
            assert!(password.hash.first().is_some_and(|&byte| byte != 0));
        }
    }
    for group in &groups {
        black_box(read_group(group).is_ok());
    }
    for netgroup in reachable(cache.netgroups()) {
        black_box(netgroup.members().count());
    }

    black_box((cache.next_end(NOW), cache.has_lapsed_account(NOW).is_ok()));
    black_box(Override::in_cache(&cache, "n1", Moment::of_second(NOW)));
    black_box(Tables::within(cache.tables()).checked().is_ok());

    if is_sound {
        assert!(cache.overrides().all(|it| it.is_ok()));
        for user in cache.users().iter() {
            read_user(&cache, &user.unwrap()).unwrap();
        }
        for group in cache.groups().iter() {
            read_group(&group.unwrap()).unwrap();
        }
    }
}

/// By enumeration and by name. A damaged index can lead to records that a walk never meets.
fn reachable<'a, R: Record<'a>>(records: &Records<'a, R>) -> Vec<R> {
    let mut all = Vec::from_iter(records.iter().flatten());
    let names = Vec::from_iter(all.iter().map(R::name));
    for name in [&names[..], &[b"", b"root", b"ann", b"staff"]].concat() {
        let found = records.by_name(name).ok().flatten();
        all.extend(found.inspect(|it| assert_eq!(it.name(), name)));
    }
    all
}

/// The module hands out pointers into a copy of the text, so each must start a C string there.
fn assert_are_strings(text: &[u8], offsets: impl IntoIterator<Item = usize>) {
    assert!(text.starts_with(b"x\0") && text.ends_with(b"\0"));
    assert!(offsets.into_iter().all(|at| at < text.len()));
}

fn read_user<'a>(cache: &Cache<'a>, user: &User<'a>) -> Result<(), Error> {
    assert!(user.uid() != 0 && user.gid() != 0);
    let at = user.offsets();
    let offsets = [at.password, at.name, at.gecos, at.home, at.shell];
    assert_are_strings(user.text(), offsets);
    black_box([user.gecos(), user.home(), user.shell()]);

    let gids = (cache.gids(user)).map(|mut gids| assert!(gids.all(|gid| gid != 0)));
    let keys = (cache.keys(user)).map(|mut keys| assert!(keys.all(|key| !key.contains(&b'\n'))));
    let account = cache.account(user)?;
    assert!(account.expiry.is_none_or(|day| day > 0));
    black_box((cache.is_active(user, NOW)?, cache.sudo_end(user)));
    black_box(cache.end(user)?.map(|it| it.shadow_day(|| NOW)));
    gids.and(keys)
}

fn read_group(group: &Group<'_>) -> Result<(), Error> {
    assert_ne!(group.gid(), 0);
    assert_are_strings(group.text(), group.member_offsets()?);
    assert_eq!(group.members()?.count(), group.member_count());
    Ok(())
}
