//! Answers that an older Waldur does not give. Each can only shut people out, so SUP does without
//! one only if it has never had it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use sup_engine::Context;
use sup_store::{Key, StoreError};

use super::error::WaldurError;

pub struct OptionalAnswers {
    /// `None` if the record of them cannot be read.
    before: Option<BTreeSet<String>>,
    now: RefCell<BTreeSet<String>>,
}

impl OptionalAnswers {
    pub fn load(cx: &Context<'_>) -> Self {
        Self {
            before: cx.store.get(Key::Waldur).ok(),
            now: RefCell::default(),
        }
    }

    /// `question` names the request from run to run.
    pub fn accept<T>(
        &self,
        question: String,
        outcome: Result<T, WaldurError>,
    ) -> Result<Option<T>, WaldurError> {
        match (outcome, &self.before) {
            (Ok(answer), _) => {
                self.now.borrow_mut().insert(question);
                Ok(Some(answer))
            }
            (Err(WaldurError::NotOffered(_)), Some(had)) if !had.contains(&question) => Ok(None),
            (Err(WaldurError::NotOffered(error)), _) => Err(WaldurError::NoLongerOffered(error)),
            (Err(error), _) => Err(error),
        }
    }

    pub fn save(self, cx: &Context<'_>) -> Result<(), StoreError> {
        let now = self.now.into_inner();
        (cx.writer).map_or(Ok(()), |writer| writer.set(Key::Waldur, &now))
    }
}
