//! The ledger's rows, sorted by source. Each admission finds only its own in the book, so no record
//! can pass for another source's holder.

use std::mem;

use sup_model::findings::IdField;

use crate::ledger::{Book, Holdings, Name, Row, State};

const FIELDS: [IdField; 2] = [IdField::Uid, IdField::Gid];

/// Users, then groups.
type Shelf = [Vec<Row>; 2];

pub struct Shelves {
    /// In the order of the sources.
    own: Vec<Shelf>,
    /// Imported, or learnt from a snapshot. Each source in turn may recognise them.
    unowned: Shelf,
    /// Those of them who were present, and have left unless one does.
    awaited: Vec<(IdField, u32)>,
}

impl Shelves {
    /// Leaves the book without holders.
    pub fn take(book: &mut Book, order: &[String], now: i64) -> Self {
        let mut shelves = Self {
            own: vec![Shelf::default(); order.len()],
            unowned: Shelf::default(),
            awaited: Vec::new(),
        };
        for (side, field) in FIELDS.into_iter().enumerate() {
            let rows = mem::take(&mut book.register_mut(field).rows);
            let holdings = Vec::from_iter(order.iter().map(|it| book.notes.sources.get(it)));
            for mut row in rows {
                let has_it = |it: &Option<&Holdings>| {
                    it.is_some_and(|it| it.ids(field).contains(&row.holder.id))
                };
                let shelf = match (holdings.iter().position(has_it), row.holder.state) {
                    (Some(place), _) => shelves.own.get_mut(place),
                    (None, State::Left | State::Disabled) => shelves.own.first_mut(),
                    (None, State::Imported) => None,
                    (None, State::Present) => {
                        shelves.awaited.push((field, row.holder.id));
                        row.holder.enter(State::Imported, now);
                        row.is_changed = true;
                        None
                    }
                };
                shelf.unwrap_or(&mut shelves.unowned)[side].push(row);
            }
        }
        shelves
    }

    pub fn of(&self, place: usize) -> impl Iterator<Item = (IdField, &Row)> {
        let sides = FIELDS.into_iter().zip(&self.own[place]);
        sides.flat_map(|(field, rows)| rows.iter().map(move |row| (field, row)))
    }

    /// Puts one source's holders into the book while `admit` runs, and then notes in `own` what it holds.
    pub fn lend<T>(
        &mut self,
        place: usize,
        book: &mut Book,
        own: &mut Holdings,
        admit: impl FnOnce(&mut Book, &Holdings) -> T,
    ) -> T {
        let names = Vec::from_iter(self.of(place).map(|(_, it)| it.holder.name.clone()));
        let counts = self.own[place].each_ref().map(Vec::len);
        for (side, field) in FIELDS.into_iter().enumerate() {
            let rows = &mut book.register_mut(field).rows;
            *rows = mem::take(&mut self.own[place][side]);
            rows.append(&mut self.unowned[side]);
        }
        let admitted = admit(book, own);
        let mut names = names.into_iter();
        for (side, field) in FIELDS.into_iter().enumerate() {
            let rows = &mut book.register_mut(field).rows;
            let is_unmet = |it: &mut Row| it.holder.state == State::Imported;
            self.unowned[side].extend(rows.extract_if(counts[side].., is_unmet));
            let renamed = rows[..counts[side]].iter().zip(&mut names);
            let renamed = renamed.filter(|(row, old)| row.holder.name != *old);
            (own.names).extend(renamed.map(|(_, old)| Name::of_holder(field, &old)));
            *own.ids_mut(field) = rows.iter().flat_map(|it| it.holder.ids()).collect();
        }
        admitted
    }

    /// After `lend`.
    pub fn take_back(&mut self, place: usize, book: &mut Book) {
        self.own[place] = FIELDS.map(|field| mem::take(&mut book.register_mut(field).rows));
    }

    pub fn put_back(mut self, book: &mut Book, now: i64) {
        self.awaited.sort_unstable();
        for (side, field) in FIELDS.into_iter().enumerate() {
            for row in &mut self.unowned[side] {
                if self.awaited.binary_search(&(field, row.holder.id)).is_ok() {
                    row.holder.enter(State::Left, now);
                }
            }
            let shelves = self.own.iter_mut().chain([&mut self.unowned]);
            book.register_mut(field).rows =
                shelves.flat_map(|it| mem::take(&mut it[side])).collect();
        }
    }
}
