//! Proving that the database and the store belong together. Both carry the same random id.

use uuid::Uuid;

use super::Files;
use super::storage::Storage;
use crate::db::{Db, meta};
use crate::error::{Code, Result};
use crate::failpoint;

const STORE_ID: &str = "store_id";
const CONFIRMED: &str = "store_confirmed";

impl Storage {
    /// Refuses a store that some database has claimed.
    pub async fn require_unpaired(&self) -> Result<()> {
        check_pairing(&Pairing::default(), self.0.identity().await?.as_deref())
    }
}

impl Files {
    /// False if they are yet to be paired. If either belongs to another, that is an error.
    pub async fn is_paired(&self) -> Result<bool> {
        // The store first: if it has an id, the database committed that id earlier still.
        let mut in_store = self.store.identity().await?;
        let pairing = Pairing::load(&self.db).await?;
        // A replica that starts beside this one may have paired the two since the first look.
        if in_store.is_none() && pairing.id.is_some() {
            in_store = self.store.identity().await?;
        }
        check_pairing(&pairing, in_store.as_deref()).map(|()| pairing.confirmed)
    }

    /// Pending, then in the store, then confirmed: a crash between any two leaves a state that resumes.
    pub async fn pair(&self) -> Result<()> {
        let id = self.db.write(|tx| meta::get_or_insert(tx, STORE_ID, &Uuid::new_v4().to_string())).await?;
        failpoint::hit("pair.pending").await?;
        self.store.adopt(&id).await?;
        failpoint::hit("pair.adopted").await?;
        check_pairing(&Pairing { id: Some(id), confirmed: true }, self.store.identity().await?.as_deref())?;
        self.db.write(|tx| meta::get_or_insert(tx, CONFIRMED, "true")).await.map(drop)
    }

    /// Whether the store has neither an id nor any file.
    pub async fn has_unused_store(&self) -> Result<bool> {
        Ok(self.store.identity().await?.is_none() && self.store.is_empty().await?)
    }
}

#[derive(Default)]
struct Pairing {
    id: Option<String>,
    confirmed: bool,
}

impl Pairing {
    async fn load(db: &Db) -> Result<Self> {
        if db.installed_version().await? == 0 {
            return Ok(Self::default());
        }
        db.snapshot(|tx| {
            Ok(Self { id: meta::get(tx, STORE_ID)?, confirmed: meta::get(tx, CONFIRMED)?.is_some() })
        })
        .await
    }
}

fn check_pairing(pairing: &Pairing, in_store: Option<&str>) -> Result<()> {
    let fault = match (pairing.id.as_deref(), in_store) {
        (None, Some(_)) => {
            "The store belongs to a database, but this database is new. Is --database or --data wrong?"
        }
        (Some(ours), Some(theirs)) if ours != theirs.trim() => {
            "The store belongs to another database. Is --store or --database wrong?"
        }
        (Some(_), None) if pairing.confirmed => {
            "The database belongs to a store, but this store has no id. Is its volume not mounted, or --store wrong?"
        }
        _ => return Ok(()),
    };
    Err(Code::Misconfigured.because(format!("{fault} Nothing was changed.")))
}
