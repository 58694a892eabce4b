//! Admits the tables, once the people whom they name are settled.

mod automount;
mod host_rules;
pub mod people;
pub(super) mod subids;
mod sudo_rules;

use sup_model::tables::Tables;

use super::admitted::Admitted;
use super::error::AdmitError;
pub use people::Pending;

/// `sources` are in order of priority.
pub(super) fn admit(
    sources: &[Pending],
    ranges: subids::Ranges<'_>,
    admitted: &mut Admitted,
) -> Result<(), AdmitError> {
    let (mut tables, mut findings) = (Tables::default(), Vec::new());
    let given = Vec::from_iter(sources.iter().map(|it| it.among(admitted)));

    tables.set(&ranges.admit(&given, &admitted.directory, &mut findings)?)?;

    tables.set(&automount::admit(&given, &mut findings))?;

    tables.set(&sudo_rules::admit(&given, &mut findings))?;

    tables.set(&host_rules::admit(&given, &mut findings))?;

    admitted.directory.tables = tables;
    admitted.findings.append(&mut findings);
    Ok(())
}
