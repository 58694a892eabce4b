//! Admits the tables, once the people whom they name are settled.

mod automount;
mod host_rules;
pub mod people;
mod subids;
mod sudo_rules;

use sup_model::tables::{TableError, Tables};

use super::admitted::Admitted;
pub use people::Pending;

/// `sources` are in order of priority.
pub fn admit(sources: &[Pending], admitted: &mut Admitted) -> Result<(), TableError> {
    let (mut tables, mut findings) = (Tables::default(), Vec::new());
    let given = Vec::from_iter(sources.iter().map(|it| it.among(admitted)));

    tables.set(&subids::admit(&given, &mut findings))?;

    tables.set(&automount::admit(&given, &mut findings))?;

    tables.set(&sudo_rules::admit(&given, &mut findings))?;

    tables.set(&host_rules::admit(&given, &mut findings))?;

    admitted.directory.tables = tables;
    admitted.findings.append(&mut findings);
    Ok(())
}
