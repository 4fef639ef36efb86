//! Handing files to the record, the area or the tracked column that they are for, as an upload would.

use std::collections::{BTreeSet, HashMap};

use super::plan::Item;
use super::source::Sources;
use crate::access::Caller;
use crate::app::Attache;
use crate::areas::{Area, Placement};
use crate::db::Tx;
use crate::error::Result;
use crate::files::{File, Origin, Precondition, Rules};
use crate::records::Target;
use crate::records::types::Schema;
use crate::tracking;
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

    /// All of the files or none. `also` runs last in their transaction.
    pub async fn add(
        &self,
        place: &Place,
        sources: &mut Sources,
        also: impl FnOnce(&Tx<'_>, &[File]) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let Attache { areas, records, files, .. } = &self.app;
        let written = match place {
            Place::Folder { area, folder } => {
                let (area, placement) = (self.area(area), Placement::at(folder));
                areas.add_documents_and(area, placement, Origin::Bytes(sources), None, also).await
            }
            Place::Field { kind, record, field } => match self.tracked.get(kind) {
                Some(schema) => {
                    let (slot, origin) = (schema.slot(field)?, Origin::Bytes(sources));
                    tracking::prepare_and(files, &self.caller, kind, slot, origin, None, also).await
                }
                None => records.append(self.target(kind, record), field.clone(), sources, also).await,
            },
        };
        written.map(drop)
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
