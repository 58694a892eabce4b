//! What a directory holds besides people. Each table is a list of checked rows, and all travel
//! alike: as an addition to a snapshot, and in a section of the cache.

pub mod automount;
pub mod host_rules;
mod row;
pub mod subids;
pub mod sudo_rules;

use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_to_vec};

pub use row::{RawRow, Row, Table};

/// Of one table, encoded.
pub const MOST_BYTES: usize = 128 << 20;

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct RawTables {
    pub subids: Vec<subids::RawSubids>,
    /// It was asked for those, even if it has none yet.
    pub gives_subids: bool,
    pub mounts: Vec<automount::RawMount>,
    pub sudo_rules: Vec<sudo_rules::RawSudoRule>,
    pub host_rules: Vec<host_rules::RawHostRule>,
}

impl RawTables {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("its {} {}", .0.plural(), .1)]
pub struct TableError(Table, String);

/// They stay encoded, since most runs only pass them on and compare them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tables<B = Vec<u8>>(B);

impl<B: AsRef<[u8]>> Tables<B> {
    pub fn bytes(&self) -> &[u8] {
        self.0.as_ref()
    }

    /// Empty if it has no rows.
    pub fn encoded(&self, table: Table) -> &[u8] {
        crate::named::find(self.bytes(), table.name()).unwrap_or_default()
    }

    /// In the order in which they were given.
    pub fn rows<R: Row>(&self) -> Result<Vec<R>, TableError> {
        let encoded = self.encoded(R::TABLE);
        if encoded.is_empty() {
            return Ok(Vec::new());
        }
        let rows = match encoded.len() {
            ..=MOST_BYTES => decode_from_slice(encoded, standard().with_limit::<MOST_BYTES>())
                .map_err(|cause| format!("break the rules: {cause}")),
            _ => Err(too_large()),
        };
        let checked =
            rows.and_then(|(rows, _): (Vec<R>, _)| R::check_together(&rows).map(|()| rows));
        checked.map_err(|why| TableError(R::TABLE, why))
    }

    /// The name and the details of each row.
    pub fn describe(&self, table: Table) -> Result<Vec<(String, Vec<String>)>, TableError> {
        fn all<R: Row>(rows: Vec<R>) -> Vec<(String, Vec<String>)> {
            let listed = rows.iter().filter(|it| it.is_listed());
            listed.map(|it| (it.name(), it.details())).collect()
        }
        match table {
            Table::Subids => self.rows::<subids::SubidRange>().map(all),
            Table::Automount => self.rows::<automount::Mount>().map(all),
            Table::SudoRules => self.rows::<sudo_rules::SudoRule>().map(all),
            Table::HostRules => self.rows::<host_rules::HostRule>().map(all),
        }
    }
}

impl<'a> Tables<&'a [u8]> {
    /// `bytes` may hold other additions too.
    pub fn within(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Only if every row passes its checks.
    pub fn checked(self) -> Result<Tables, TableError> {
        let mut all = Tables::default();
        for table in Table::ALL {
            match table {
                Table::Subids => self.rows::<subids::SubidRange>().map(drop),
                Table::Automount => self.rows::<automount::Mount>().map(drop),
                Table::SudoRules => self.rows::<sudo_rules::SudoRule>().map(drop),
                Table::HostRules => self.rows::<host_rules::HostRule>().map(drop),
            }?;
            all.push(table, self.encoded(table))?;
        }
        Ok(all)
    }
}

impl Tables {
    pub fn set<R: Row>(&mut self, rows: &[R]) -> Result<(), TableError> {
        let failed = |why| TableError(R::TABLE, why);
        R::check_together(rows).map_err(failed)?;
        let own = match rows {
            [] => Vec::new(),
            _ => encode_to_vec(rows, standard()).map_err(|it| failed(it.to_string()))?,
        };
        let mut all = Self::default();
        for table in Table::ALL {
            let is_own = table == R::TABLE;
            all.push(table, if is_own { &own } else { self.encoded(table) })?;
        }
        *self = all;
        Ok(())
    }

    fn push(&mut self, table: Table, encoded: &[u8]) -> Result<(), TableError> {
        match encoded.len() {
            0 => Ok(()),
            1..=MOST_BYTES => crate::named::push(table.name(), encoded, &mut self.0)
                .map_err(|cause| TableError(table, cause.to_string())),
            _ => Err(TableError(table, too_large())),
        }
    }
}

fn too_large() -> String {
    format!("take more than {} MiB", MOST_BYTES >> 20)
}
