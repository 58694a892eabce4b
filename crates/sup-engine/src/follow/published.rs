//! One generation and all that goes with it. It is read under the lock, so that the parts agree
//! whatever is published later.

use sup_cache::Contents;
use sup_io::parallel::in_background;
use sup_model::accepted::Accepted;
use sup_model::directory::Directory;
use sup_model::generation::{Generation, View};
use sup_model::overrides::Overrides;
use sup_store::{Edition, LiveCache, Store};
use tracing::error;

use crate::cluster_view::{ClusterView, LostView};

pub struct Published {
    pub edition: Edition,
    cache: Cache,
    passwords: Option<Vec<u8>>,
    pub overrides: Overrides,
    /// During a hold the targets go by the cache alone, as they did in the rollback.
    pub accepted: Option<Accepted>,
    pub cluster: Result<Option<ClusterView>, LostView>,
    pub unamended: Option<LiveCache>,
    /// As it was kept, if a rollback holds.
    pub restored: Option<LiveCache>,
}

enum Cache {
    Live(LiveCache),
    /// It stands in until a restored publisher has one.
    Empty(Generation),
}

/// A target's pass, which knows what it needs of a generation and how to read that.
pub trait Reader {
    fn does_without_cache(&self) -> bool;

    /// `None` unless it follows the cluster's view.
    fn cluster_view(&self, overrides: &Overrides) -> Option<Result<Option<ClusterView>, LostView>>;

    fn accepted(&self) -> Option<Accepted>;
}

impl Published {
    /// `None` without a sound cache. What is given need not be read or checked again.
    pub fn load<'a, R: Reader + 'a>(
        store: &Store,
        mut passes: impl Iterator<Item = &'a R> + Clone,
        (accepted, cluster): (Option<Accepted>, Option<ClusterView>),
        unamended: Option<LiveCache>,
        is_sound: bool,
    ) -> Option<Self> {
        let cache = match is_sound {
            true => Cache::Live(store.live().ok()??),
            false if !store.cache_path().exists() && passes.clone().all(R::does_without_cache) => {
                Cache::Empty(Generation::encode(&Contents::default(), &Directory::default()).ok()?)
            }
            false => Cache::Live(
                store
                    .served()
                    .ok()
                    .filter(|it| it.verify_unchanged().is_ok())?,
            ),
        };
        let is_held = !matches!(store.hold(), Ok(None));
        let overrides = store
            .overrides()
            .inspect_err(|error| error!("{error}"))
            .ok()?;
        let cluster = match cluster {
            Some(given) => Ok(Some(given)),
            None => (passes.clone().find_map(|it| it.cluster_view(&overrides))).unwrap_or(Ok(None)),
        };
        let read = || passes.find_map(R::accepted);
        Some(Self {
            edition: store.edition(),
            cache,
            passwords: store.live_passwords().map(|(bytes, _)| bytes),
            overrides,
            cluster,
            accepted: (!is_held).then(|| accepted.or_else(read)).flatten(),
            unamended,
            restored: is_held.then(|| store.restored_cache()).flatten(),
        })
    }

    pub fn open(&self) -> Result<View<'_>, sup_cache::Error> {
        View::open(self.cache_bytes(), self.passwords.as_deref())
    }

    pub fn cache_bytes(&self) -> &[u8] {
        match &self.cache {
            Cache::Live(live) => live.bytes(),
            Cache::Empty(empty) => &empty.cache,
        }
    }
}

/// Freeing a directory piece by piece takes a twentieth of a run, and an exit need not wait for that.
pub fn free(accepted: Option<Accepted>) {
    if accepted.is_some() {
        in_background(move || drop(accepted));
    }
}
