//! Makes records from the mirror's rows, on two cores.

use sup_io::parallel::side_by_side;
use sup_net::ldap::Entry;

use super::row::Row;
use crate::ldap::collector::Collector;
use crate::ldap::lists::{Kind, Lists};

pub fn collect<'a, 'r>(rows: impl Iterator<Item = Row<'r>>, lists: &Lists<'a>) -> Collector<'a> {
    let mut by_kind = vec![Vec::new(); usize::from(u8::MAX) + 1];
    rows.for_each(|row| by_kind[usize::from(row.kind.place())].push(row));
    let of = |kind: Kind| &by_kind[usize::from(kind.place())][..];
    let (permitted, users, groups) = (of(Kind::Permitted), of(Kind::Users), of(Kind::Groups));
    let add = |collector: &mut Collector<'a>, kind: Kind, rows: &[Row<'_>]| {
        let mut entry = Entry::default();
        for row in rows {
            row.read_into(&mut entry, lists.of(kind));
            collector.add(kind, &entry);
        }
    };
    let mut first = Collector::new(lists.schema, lists.has_access_filter);
    add(&mut first, Kind::Permitted, permitted);
    let mut second = first.sibling();

    // A group needs the users only to learn whose primary group it is.
    let waits = !lists.schema.primary_group.is_empty();
    let (early_groups, late_groups) = groups.split_at(if waits { 0 } else { groups.len() });
    let size = |rows: &[Row<'_>]| rows.iter().map(|it| it.bytes.len()).sum::<usize>();
    let half = (size(users) + size(early_groups)) / 2;
    let share = half.div_ceil((size(users) / users.len().max(1)).max(1));
    let (some, others) = users.split_at(share.min(users.len()));
    first.expect_users(users.len());
    second.expect_users(others.len());
    side_by_side(
        || add(&mut first, Kind::Users, some),
        || {
            add(&mut second, Kind::Groups, early_groups);
            add(&mut second, Kind::Users, others);
        },
    );
    first.append(second);
    add(&mut first, Kind::Groups, late_groups);
    for list in lists.all.iter().skip_while(|it| it.kind != Kind::Netgroups) {
        add(&mut first, list.kind, of(list.kind));
    }
    first
}
