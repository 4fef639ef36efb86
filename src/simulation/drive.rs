//! Operations as a WebDAV client sends them.

use super::model::bytes;
use super::operation::{Change, Holder, Number, Position};
use super::world::World;

impl World {
    /// The request's line, its `Destination` and its body. `None` if a drive cannot do that.
    pub fn on_drive(&self, holder: Holder, change: &Change) -> Option<(String, Option<String>, String)> {
        let items = &self.model.items;
        let root = format!("/dav/{}/{}", holder.tenant, holder.path.strip_prefix("areas/")?);
        let url = |item: Number| {
            let names: Vec<_> = self.model.lineage(item).map(|it| format!("/{}", items[&it].name)).collect();
            names.into_iter().rev().fold(root.clone(), |url, name| url + &name)
        };
        let folder = |position| if let Position::In(folder) = position { url(folder) } else { root.clone() };
        let (method, url, to, body) = match *change {
            Change::Add { position, ref files } if let [new] = files[..] => {
                ("PUT", format!("{}/{new}", folder(position)), None, bytes(new))
            }
            Change::AddFrom { position, new, ref source } => {
                let (original, _) =
                    self.ids.iter().find(|(_, ids)| ids.file == source.id && source.from == Some(holder))?;
                items.get(original).filter(|it| self.model.is_live(*original) && it.version_of.is_none())?;
                ("COPY", url(*original), Some(format!("{}/{new}", folder(position))), String::new())
            }
            Change::AddFolder { position, new } => {
                ("MKCOL", format!("{}/{new}", folder(position)), None, String::new())
            }
            Change::Rename { item, name } => {
                ("MOVE", url(item), Some(format!("{}/{name}", folder(items[&item].position))), String::new())
            }
            Change::Move { item, position } if position != items[&item].position => (
                "MOVE",
                url(item),
                Some(format!("{}/{}", folder(position), items[&item].name)),
                String::new(),
            ),
            Change::Replace { item, new } => ("PUT", url(item), None, bytes(new)),
            Change::Bin { item } => ("DELETE", url(item), None, String::new()),
            Change::Litter(position) => ("PUT", format!("{}/.DS_Store", folder(position)), None, bytes(0)),
            _ => return None,
        };
        Some((format!("{method} {url}"), to, body))
    }
}
