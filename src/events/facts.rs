//! What an event says beyond its columns. It is stored as JSON, and never holds a file's or a folder's name.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Time;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<EntryFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<LinkFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_archive: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<KeyFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<ShareFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<HoldFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Map<String, Value>>,
    /// For a tenant that no longer has a row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

impl Facts {
    pub fn is_of_folder(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.is_folder)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EntryFacts {
    pub id: Uuid,
    pub is_folder: bool,
    pub parent: Option<Uuid>,
    /// The live folders above it, from the top down. They decide which tokens see the event.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub above: Vec<Uuid>,
    pub created_at: Time,
    pub updated_at: Time,
    pub version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_of: Option<Uuid>,
}

/// Where the subject was before the change.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Previous {
    Field {
        field: String,
        position: i64,
    },
    Folder {
        parent: Option<Uuid>,
        #[serde(default)]
        above: Vec<Uuid>,
    },
    /// What a document held.
    Content {
        file: Uuid,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = EventLink)]
pub(crate) struct LinkFacts {
    /// The same for every use of one link.
    pub id: String,
    pub made_by: String,
    pub expires_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = EventKey)]
pub(crate) struct KeyFacts {
    pub id: Uuid,
    pub name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = EventShare)]
pub(crate) struct ShareFacts {
    pub id: Uuid,
    pub scope: String,
    pub made_by: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = EventHold)]
pub(crate) struct HoldFacts {
    pub name: String,
    /// Null for the whole tenant.
    pub scope: Option<String>,
    pub until: Option<Time>,
}
