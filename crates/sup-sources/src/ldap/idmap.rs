//! Where ids come from: attributes, the SID as SSSD maps it, or the RID as nsscache takes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;

use sup_config::ConfigError;
use sup_model::records::RawId;

use super::keys::{IdSource, LdapKeys};
use super::preset::Preset;
use super::sid::{Domain, Principal};

const SSSD_HASH_SEED: u32 = 0xdead_beef;
/// Unless its administrator unlocks more, a domain has RIDs of 30 bits.
const RIDS: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub enum IdMapping {
    Attributes,
    Sid(Slices),
    Rid,
}

impl IdMapping {
    pub fn new(keys: &LdapKeys) -> Result<Self, ConfigError> {
        let slices = Slices::new(keys)?;
        let usual = match keys.schema {
            Preset::Ad => "sid",
            _ => "attributes",
        };
        Ok(match keys.id_mapping.or(usual)? {
            IdSource::Attributes => Self::Attributes,
            IdSource::Sid => Self::Sid(slices),
            IdSource::Rid => Self::Rid,
        })
    }

    /// All that it may ever give.
    pub fn ids(self, offset: u32) -> Option<RangeInclusive<u32>> {
        let (first, count) = match self {
            Self::Attributes => return None,
            Self::Sid(slices) => (slices.first_id, slices.count * slices.size),
            Self::Rid => (0, RIDS),
        };
        let first = first.checked_add(offset)?;
        Some(first..=first.saturating_add(count - 1))
    }
}

/// Adds `id_offset`. A sum beyond 32 bits is left for `admit` to refuse.
pub fn shift(id: RawId, offset: u32) -> RawId {
    let RawId::Number(number) = id else {
        return id;
    };
    let sum = u64::from(number) + u64::from(offset);
    u32::try_from(sum).map_or_else(|_| RawId::Unreadable(sum.to_string().into()), RawId::Number)
}

/// SSSD's range of ids, cut into slices of which each holds one [`Block`].
#[derive(Clone, Copy)]
pub struct Slices {
    first_id: u32,
    size: u32,
    count: u32,
    /// Its first block has the first slice, whatever its hash.
    default_domain: Option<Domain>,
    is_autorid: bool,
}

/// As many consecutive RIDs of one domain as fit a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    domain: Domain,
    first_rid: u32,
}

impl Block {
    fn first_of(domain: Domain) -> Self {
        let first_rid = 0;
        Self { domain, first_rid }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.first_rid {
            0 => write!(f, "the domain {}", self.domain),
            first => write!(f, "the RIDs from {first} of {}", self.domain),
        }
    }
}

/// SSSD would move whichever it met second, so which ids its files have cannot be told from here.
#[derive(Debug, thiserror::Error)]
#[error(
    "{one} and {other} both map to the ids from {first_id}, and SUP renumbers neither. \
     Leave one out with [source] user_filter and group_filter, or take ids from uidNumber \
     and gidNumber with id_mapping = \"attributes\""
)]
pub struct Collision {
    one: Block,
    other: Block,
    first_id: u32,
}

impl Slices {
    fn new(keys: &LdapKeys) -> Result<Self, ConfigError> {
        let (first_id, end) = (keys.idmap_range_min, keys.idmap_range_max.get()?);
        let size = keys.idmap_range_size.get()?;
        match end.saturating_sub(first_id).checked_div(size) {
            None => Err(keys.idmap_range_size.invalid("must be above 0")),
            Some(0) => Err(keys.idmap_range_max.invalid(format!(
                "must be at least idmap_range_size, {size}, above idmap_range_min"
            ))),
            Some(count) => Ok(Self {
                first_id,
                size,
                count,
                default_domain: keys.idmap_default_domain_sid,
                is_autorid: keys.idmap_autorid,
            }),
        }
    }

    pub fn block(&self, principal: Principal) -> Block {
        Block {
            domain: principal.domain,
            first_rid: principal.rid - principal.rid % self.size,
        }
    }

    /// Always below `idmap_range_max`, so the sums cannot overflow.
    pub fn id(&self, principal: Principal) -> u32 {
        self.first_id_of(self.block(principal)) + principal.rid % self.size
    }

    fn first_id_of(&self, block: Block) -> u32 {
        if self.is_autorid {
            // SSSD numbers blocks as it meets them, so only the first two have one answer. Any
            // further block shares a slice here, and `check` refuses that.
            let is_first =
                block.first_rid == 0 && self.default_domain.is_none_or(|it| it == block.domain);
            return self.first_id + u32::from(!is_first) % self.count * self.size;
        }
        let key = match block.first_rid {
            0 if self.default_domain == Some(block.domain) => return self.first_id,
            0 => block.domain.to_string(),
            first => format!("{}-{first}", block.domain),
        };
        let hash = murmur3::murmur3_32_of_slice(key.as_bytes(), SSSD_HASH_SEED);
        self.first_id + hash % self.count * self.size
    }

    /// SSSD sets a slice aside for each domain's first block, so those count even if unused.
    pub fn check(&self, used: &BTreeSet<Block>) -> Result<(), Collision> {
        let domains = used.iter().map(|block| block.domain);
        let reserved = domains.chain(self.default_domain).map(Block::first_of);
        let mut holders = BTreeMap::new();
        for other in reserved.chain(used.iter().copied()) {
            let first_id = self.first_id_of(other);
            let one = *holders.entry(first_id).or_insert(other);
            if one != other {
                return Err(Collision {
                    one,
                    other,
                    first_id,
                });
            }
        }
        Ok(())
    }
}
