//! The keys of `[accounts]` for subordinate ids.

use sup_config::{ConfigError, Lazy};
use sup_model::tables::subids::overlap;

use super::id_range::IdRange;

sup_config::keys! {
    pub struct SubidKeys {
        /// The ids from which each user gets a range of [subordinate ids](../guides/subids.md), such
        /// as `"2147483648-4294901759"`.
        /// It may not overlap `id_pool`, or the ids mapped from SIDs. When it is full, newcomers get no
        /// range, and each sync warns. A range from FreeIPA replaces the one from the pool.
        subid_pool: Lazy<IdRange>,
        /// How many ids a new range from that pool has. Those that are given keep their size.
        /// Apptainer takes no fewer than 65,536.
        subid_size: Lazy<u32> = 65536,
        /// Only the members of these groups have subordinate ids.
        /// The range of somebody who leaves those groups stays reserved.
        /// Default: everyone
        subid_groups: Option<Vec<String>>,
    }
}

pub struct SubidRules {
    pub pool: Option<IdRange>,
    pub size: u32,
    pub groups: Option<Vec<String>>,
}

impl SubidKeys {
    /// `real_ids` are those that other keys give out, each with its key.
    pub(super) fn rules(
        &self,
        has_ledger: bool,
        min_id: u32,
        real_ids: impl IntoIterator<Item = (&'static str, IdRange)>,
    ) -> Result<SubidRules, ConfigError> {
        let rules = SubidRules {
            pool: self.subid_pool.optional()?,
            size: self.subid_size.get()?,
            groups: self.subid_groups.clone(),
        };
        if rules.size == 0 {
            return Err(self.subid_size.invalid("must be above 0"));
        }
        let Some(IdRange(pool)) = &rules.pool else {
            return Ok(rules);
        };
        let why = if !has_ledger {
            "needs the ledger. Remove ledger = false".into()
        } else if *pool.start() < min_id.max(1) {
            format!("starts below min_id, which is {min_id}")
        } else if pool.end() - pool.start() < rules.size - 1 {
            format!("is too small for one range: subid_size is {}", rules.size)
        } else if let Some((key, ids)) = real_ids.into_iter().find(|it| overlap(&it.1.0, pool)) {
            format!("overlaps {key} ({ids}). Move one of them")
        } else {
            return Ok(rules);
        };
        Err(self.subid_pool.invalid(why))
    }
}
