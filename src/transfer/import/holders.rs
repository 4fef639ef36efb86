//! Handing files to the record, the area or the tracked column that they are for, as an upload would.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use super::ledger;
use super::plan::{Item, Notes};

use crate::access::Caller;
use crate::app::Attache;
use crate::areas::{Area, Past, Placement};

use crate::error::{Code, Result};
use crate::files::{Also, Rules, Sent};
use crate::precondition::Precondition;
use crate::records::Target;
use crate::records::types::Schema;

use crate::transfer::Place;

pub(super) struct Holders {
    pub app: Attache,
    pub caller: Caller,
    /// The types that mirror a table. Only the application attaches their files, by writing the ids.
    tracked: HashMap<String, Schema>,
}

impl Holders {
    pub async fn new(app: &Attache, caller: Caller, items: &[Item]) -> Result<Self> {
        let kinds: BTreeSet<&String> = items
            .iter()
            .filter_map(|item| if let Place::Field { kind, .. } = &item.place { Some(kind) } else { None })
            .collect();
        let mut tracked = HashMap::new();
        for kind in kinds {
            let name = kind.clone();
            let schema = app.db.read(move |tx| Schema::load(tx, &name)).await?;
            tracked.extend(schema.tracked.then(|| (kind.clone(), schema)));
        }
        Ok(Self { app: app.clone(), caller, tracked })
    }

    pub fn is_tracked(&self, place: &Place) -> bool {
        matches!(place, Place::Field { kind, .. } if self.tracked.contains_key(kind))
    }

    /// All of the files or none, where `first` goes. `also` runs last in their transaction.
    pub async fn add(&self, first: &Item, sent: &mut Sent, also: Also) -> Result<()> {
        let Attache { areas, records, tracking, .. } = &self.app;
        let Notes { past, version_of, .. } = &first.notes;
        match &first.place {
            Place::Folder { area, folder } if *past != Past::default() || version_of.is_some() => {
                let document = match version_of.clone() {
                    Some(identity) => Some(self.document(identity).await?),
                    None => None,
                };
                areas.reinstate(self.area(area), folder, (past.clone(), document), sent, also).await
            }
            Place::Folder { area, folder } => areas
                .add_documents(self.area(area), Placement::at(folder), sent, None, Some(also))
                .await
                .map(drop),
            Place::Field { kind, record, field } => match self.tracked.get(kind) {
                Some(schema) => tracking
                    .prepare(&self.caller, kind, schema.slot(field)?, sent, None, Some(also))
                    .await
                    .map(drop),
                None => records.append(self.target(kind, record), field.clone(), sent, also).await,
            },
        }
    }

    /// The rules for each file, if the place has room for `count` more.
    pub async fn rules(&self, place: &Place, count: usize) -> Result<Rules> {
        match place {
            Place::Folder { area, .. } => self.app.areas.rules(self.area(area)).await,
            Place::Field { kind, record, field } => match self.tracked.get(kind) {
                Some(schema) => schema.slot(field).map(|slot| slot.rules),
                None => {
                    self.app.records.rules_to_append(self.target(kind, record), field.clone(), count).await
                }
            },
        }
    }

    async fn document(&self, identity: String) -> Result<Uuid> {
        let tenant = self.caller.tenant();
        let found = self.app.db.read(move |tx| ledger::find(tx, tenant, &[identity])).await?;
        let entry = found.into_values().flatten().find_map(|imported| imported.entry);
        entry.ok_or_else(|| Code::ImportRefused.because("Its document was not imported."))
    }

    pub fn area(&self, name: &str) -> Area {
        Area { caller: self.caller.clone(), name: name.to_owned() }
    }

    fn target(&self, kind: &str, id: &str) -> Target {
        Target {
            caller: self.caller.clone(),
            kind: kind.to_owned(),
            id: id.to_owned(),
            precondition: Precondition::default(),
        }
    }
}
