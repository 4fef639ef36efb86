//! Counting a visitor's downloads against their share. For any other caller, this costs nothing.

use uuid::Uuid;

use super::Readable;
use crate::access::Caller;
use crate::error::Result;
use crate::files::Files;

impl Files {
    /// Call it before the first byte of any of them leaves. They are all one caller's.
    pub async fn count_downloads(&self, files: &[&Readable]) -> Result<()> {
        let Some(caller) = files.first().map(|file| &file.by).filter(|by| by.is_visitor()).cloned() else {
            return Ok(());
        };
        // A player asks for hundreds of ranges, and only the first needs a commit.
        let new = self.uncounted_downloads(&caller, files.iter().map(|file| file.id).collect()).await?;
        if new.is_empty() { Ok(()) } else { self.db.write(move |tx| caller.count_downloads(tx, &new)).await }
    }

    /// It refuses more than the share has left, and counts none.
    pub async fn uncounted_downloads(&self, caller: &Caller, files: Vec<Uuid>) -> Result<Vec<Uuid>> {
        let Some(caller) = caller.is_visitor().then(|| caller.clone()) else { return Ok(Vec::new()) };
        self.db.read(move |tx| caller.uncounted_downloads(tx, &files)).await
    }
}
