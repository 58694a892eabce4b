//! The ledger's tables. It is read whole, and each save is one transaction.

use rusqlite::{Connection, Row as SqlRow, Statement, params};
use sup_io::text::Text;
use sup_model::findings::IdField;
use sup_policy::ledger::{Book, Holder, Profile, Register, Row, State};

/// Step `n` takes a database from version `n` to `n + 1`. A released step never changes.
pub const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE holders (
        key INTEGER PRIMARY KEY,
        kind TEXT NOT NULL CHECK (kind IN ('user', 'group')),
        id INTEGER NOT NULL,
        name TEXT NOT NULL,
        state TEXT NOT NULL,
        since INTEGER NOT NULL,
        source_name TEXT,
        stable_id TEXT,
        is_assigned INTEGER NOT NULL,
        former_ids TEXT,
        gid INTEGER,
        gecos TEXT,
        home TEXT,
        is_gid_derived INTEGER
    ) STRICT;
    CREATE UNIQUE INDEX one_holder_of_a_uid ON holders (id) WHERE kind = 'user';
    CREATE TABLE book (notes TEXT NOT NULL, checksum INTEGER NOT NULL) STRICT;
    INSERT INTO book VALUES ('{}', 0);
",
    "",
];

/// Its step is empty, and only a ledger with subordinate ids takes it. They are among the notes,
/// from which a reader of version 1 would drop them.
const WITH_SUBIDS: usize = 2;

const COLUMNS: &str = "key, kind, id, name, state, since, source_name, stable_id, is_assigned, former_ids, gid, gecos, home, is_gid_derived";

/// Rows to a statement, since starting one costs as much as a row.
const BATCH: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("{0}")]
    Unsound(&'static str),
    #[error("it has schema version {0}")]
    Later(usize),
}

fn version(connection: &Connection) -> Result<usize, Fault> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}

fn migrate(connection: &Connection, migrations: &[&str]) -> Result<(), Fault> {
    let version = version(connection)?;
    let steps = migrations.get(version..).ok_or(Fault::Later(version))?;
    for (step, reached) in steps
        .iter()
        .zip(version + 1..)
        .filter(|it| !it.0.is_empty())
    {
        connection.execute_batch(step)?;
        set_version(connection, reached)?;
    }
    Ok(())
}

fn set_version(connection: &Connection, version: usize) -> rusqlite::Result<()> {
    connection.execute_batch(&format!("PRAGMA user_version = {version}"))
}

/// Leaves the file as it is: an older one is migrated in a transaction that is rolled back.
pub fn load(connection: &mut Connection, migrations: &[&str]) -> Result<Book, Fault> {
    let transaction = connection.transaction()?;
    if version(&transaction)? == 0 {
        return Err(Fault::Unsound("it is empty, or not a ledger"));
    }
    migrate(&transaction, migrations)?;

    let mut book = Book::default();
    let mut select = transaction.prepare(&format!("SELECT {COLUMNS} FROM holders"))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let (field, holder) = read_holder(row)?;
        book.register_mut(field).rows.push(Row {
            key: Some(row.get(0)?),
            is_changed: false,
            holder,
        });
    }
    let both = |row: &SqlRow<'_>| Ok((row.get(0)?, row.get(1)?));
    let (notes, expected): (String, u32) =
        transaction.query_row("SELECT notes, checksum FROM book", [], both)?;
    if checksum(&book, &notes) != expected {
        return Err(Fault::Unsound("its checksum does not match its contents"));
    }
    book.notes =
        serde_json::from_str(&notes).map_err(|_| Fault::Unsound("its notes cannot be read"))?;
    Ok(book)
}

fn read_holder(row: &SqlRow<'_>) -> Result<(IdField, Holder), Fault> {
    let unsound = || Fault::Unsound("a row holds an impossible value");
    let word = |column| row.get_ref(column).ok()?.as_str().ok();
    let field = [IdField::Uid, IdField::Gid]
        .into_iter()
        .find(|field| word(1) == Some(field.holder_noun()));
    let state = State::ALL
        .into_iter()
        .find(|state| word(4) == Some(state.name()));
    let former_ids = word(9)
        .unwrap_or_default()
        .split_whitespace()
        .map(str::parse);
    let text = |column| -> rusqlite::Result<Text> { Ok(row.get_ref(column)?.as_str()?.into()) };
    let profile = |gid| -> rusqlite::Result<_> {
        let (gecos, home) = (text(11)?, text(12)?);
        Ok(Profile {
            gid,
            is_gid_derived: row.get(13)?,
            gecos,
            home,
        })
    };
    let holder = Holder {
        id: row.get(2)?,
        name: text(3)?,
        state: state.ok_or_else(unsound)?,
        since: row.get(5)?,
        source_name: row.get(6)?,
        stable_id: row.get(7)?,
        is_assigned: row.get(8)?,
        former_ids: former_ids
            .collect::<Result<_, _>>()
            .map_err(|_| unsound())?,
        profile: row.get::<_, Option<u32>>(10)?.map(profile).transpose()?,
    };
    Ok((field.ok_or_else(unsound)?, holder))
}

pub fn save(connection: &mut Connection, book: Book, migrations: &[&str]) -> Result<(), Fault> {
    let transaction = connection.transaction()?;
    write(&transaction, book, migrations)?;
    Ok(transaction.commit()?)
}

/// It takes the book apart as it goes, which frees the memory for the stages that run meanwhile.
pub fn write(transaction: &Connection, mut book: Book, migrations: &[&str]) -> Result<(), Fault> {
    migrate(transaction, migrations)?;
    if !book.notes.subids.is_empty() && version(transaction)? < WITH_SUBIDS {
        set_version(transaction, WITH_SUBIDS)?;
    }
    let mut delete = transaction.prepare("DELETE FROM holders WHERE key = ?")?;
    let (mut insert_one, mut insert_batch) =
        (inserting(transaction, 1)?, inserting(transaction, BATCH)?);
    let notes = serde_json::to_string(&book.notes)
        .map_err(|_| Fault::Unsound("its notes cannot be written"))?;
    let sum = checksum(&book, &notes).wrapping_add(book.unchanged_sum);
    for field in [IdField::Uid, IdField::Gid] {
        let Register { mut rows, removed } = std::mem::take(book.register_mut(field));
        rows.retain(|row| row.is_changed);
        for key in rows.iter().filter_map(|row| row.key).chain(removed) {
            delete.execute([key])?;
        }
        rows.reverse();
        while !rows.is_empty() {
            let (insert, count) = match rows.len() {
                BATCH.. => (&mut insert_batch, BATCH),
                _ => (&mut insert_one, 1),
            };
            for (place, row) in rows.drain(rows.len() - count..).rev().enumerate() {
                bind(insert, place, field, &row.holder)?;
            }
            insert.raw_execute()?;
            if rows.capacity() - rows.len() > 8192 {
                rows.shrink_to_fit();
            }
        }
    }
    transaction.execute(
        "UPDATE book SET notes = ?, checksum = ?",
        params![notes, sum],
    )?;
    Ok(())
}

fn inserting(connection: &Connection, rows: usize) -> rusqlite::Result<Statement<'_>> {
    let values = vec!["(NULL,?,?,?,?,?,?,?,?,?,?,?,?,?)"; rows].join(",");
    // Not REPLACE, which would settle a clash of uids by dropping one of the holders.
    connection.prepare(&format!(
        "INSERT OR FAIL INTO holders ({COLUMNS}) VALUES {values}"
    ))
}

/// As the row in this `place` of the statement.
fn bind(
    insert: &mut Statement<'_>,
    place: usize,
    field: IdField,
    holder: &Holder,
) -> rusqlite::Result<()> {
    let former_ids = Vec::from_iter(holder.former_ids.iter().map(u32::to_string));
    let profile = holder.profile.as_ref();
    let values = params![
        field.holder_noun(),
        holder.id,
        holder.name.as_str(),
        holder.state.name(),
        holder.since,
        holder.source_name,
        holder.stable_id,
        holder.is_assigned,
        Some(former_ids.join(" ")).filter(|ids| !ids.is_empty()),
        profile.map(|it| it.gid),
        profile.map(|it| it.gecos.as_str()),
        profile.map(|it| it.home.as_str()),
        profile.map(|it| it.is_gid_derived),
    ];
    let mut numbered = (place * values.len() + 1..).zip(values);
    numbered.try_for_each(|(number, value)| insert.raw_bind_parameter(number, value))
}

/// SQLite notices a broken page but not a flipped bit, which here could give a person another's
/// uid. This is a sum of one CRC for each holder, so the order of rows does not matter.
fn checksum(book: &Book, notes: &str) -> u32 {
    sum_of(book.holders()).wrapping_add(crc32fast::hash(notes.as_bytes()))
}

/// Drops the holders that a save would not write, and keeps their share of the checksum.
pub fn keep_only_changes(book: &mut Book) {
    for field in [IdField::Uid, IdField::Gid] {
        let rows = &mut book.register_mut(field).rows;
        let sum = sum_of(
            rows.iter()
                .filter(|it| !it.is_changed)
                .map(|it| (field, &it.holder)),
        );
        rows.retain(|it| it.is_changed);
        rows.shrink_to_fit();
        book.unchanged_sum = book.unchanged_sum.wrapping_add(sum);
    }
}

fn sum_of<'a>(holders: impl Iterator<Item = (IdField, &'a Holder)>) -> u32 {
    let mut bytes = Vec::new();
    let crcs = holders.map(|(field, holder)| {
        bytes.clear();
        let (name, stable_id) = (holder.name_in_source(), holder.stable_id.as_deref());
        let home = holder.profile.as_ref().map_or("", |it| &it.home);
        for text in [
            field.holder_noun(),
            holder.state.name(),
            &holder.name,
            name,
            stable_id.unwrap_or(""),
            home,
        ] {
            bytes.extend(text.as_bytes());
            bytes.push(0);
        }
        bytes.push(holder.is_assigned.into());
        bytes.extend(
            holder
                .profile
                .as_ref()
                .map(|it| u8::from(it.is_gid_derived)),
        );
        let ids = holder.ids().chain(holder.profile.as_ref().map(|it| it.gid));
        ids.for_each(|id| bytes.extend(id.to_le_bytes()));
        crc32fast::hash(&bytes)
    });
    crcs.fold(0, u32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved() -> (Connection, Holder) {
        let holder = Holder {
            source_name: Some("zoë@example.org".into()),
            stable_id: Some("1234".into()),
            is_assigned: true,
            former_ids: vec![2001, u32::MAX - 1],
            profile: Some(Profile {
                gid: 5,
                is_gid_derived: true,
                gecos: "Z".into(),
                home: "/z".into(),
            }),
            ..Holder::new(3_000_000_000, "zoë", State::Disabled, 99)
        };
        let (mut connection, mut book) = (Connection::open_in_memory().unwrap(), Book::default());
        book.users.add(holder.clone());
        save(&mut connection, book, MIGRATIONS).unwrap();
        (connection, holder)
    }

    #[test]
    fn an_older_schema_is_read_whole_and_changed_only_by_a_save() {
        let (mut connection, holder) = saved();
        let next = [MIGRATIONS, &["ALTER TABLE holders ADD COLUMN later TEXT"]].concat();
        let book = load(&mut connection, &next).unwrap();
        assert!(book.users.iter().eq([&holder]));
        assert_eq!(version(&connection).unwrap(), 1);

        save(&mut connection, book, &next).unwrap();
        assert!(
            load(&mut connection, &next)
                .unwrap()
                .users
                .iter()
                .eq([&holder])
        );
        assert!(matches!(
            load(&mut connection, MIGRATIONS),
            Err(Fault::Later(_))
        ));
    }

    #[test]
    fn batches_and_the_rows_beyond_them_are_kept_in_order() {
        let holder = |id| Holder::new(id, &format!("user{id}"), State::Present, id.into());
        let holders = Vec::from_iter((1..).take(2 * BATCH + 5).map(holder));
        let (mut connection, mut book) = (Connection::open_in_memory().unwrap(), Book::default());
        holders.iter().for_each(|it| book.users.add(it.clone()));
        save(&mut connection, book, MIGRATIONS).unwrap();
        assert!(
            load(&mut connection, MIGRATIONS)
                .unwrap()
                .users
                .iter()
                .eq(&holders)
        );
    }

    #[test]
    fn a_changed_or_lost_row_is_noticed() {
        for damage in ["UPDATE holders SET id = id + 1", "DELETE FROM holders"] {
            let (mut connection, _) = saved();
            connection.execute_batch(damage).unwrap();
            assert!(matches!(
                load(&mut connection, MIGRATIONS),
                Err(Fault::Unsound(_))
            ));
        }
    }

    #[test]
    fn a_second_holder_of_a_uid_cannot_be_saved() {
        let (mut connection, holder) = saved();
        let mut book = load(&mut connection, MIGRATIONS).unwrap();
        book.users
            .add(Holder::new(holder.id, "other", State::Present, 0));
        assert!(save(&mut connection, book, MIGRATIONS).is_err());
        assert_eq!(
            load(&mut connection, MIGRATIONS)
                .unwrap()
                .users
                .iter()
                .len(),
            1
        );
    }
}
