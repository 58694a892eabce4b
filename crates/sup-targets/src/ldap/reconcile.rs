//! The order of the steps of a pass.

use super::error::TreeError;
use super::matching::Match;
use super::pass::Pass;

impl Pass<'_> {
    /// Whatever frees a name comes before whatever may take it.
    pub async fn run(&mut self) -> Result<(), TreeError> {
        self.stop_at_mismatch()?;
        self.claim_entries().await?;
        self.finish_renames().await?;
        self.retire_leavers().await?;
        self.rename_entries().await?;
        self.write_accounts().await?;
        self.lock_passwords().await?;
        self.write_groups().await?;
        self.fill_access_groups().await?;
        self.fill_clusters().await?;
        for (identity, matched) in self.desired.identities().zip(&self.matching.matches) {
            if let (Match::Own(place), None) = (matched, self.live.writer()) {
                let subject = (identity.class, identity.name.to_string());
                (self.log.entries).push((subject, self.tree[*place].dn.clone()));
            }
        }
        Ok(())
    }
}
