//! A record's files as the members of a ZIP, a folder for each field.

use futures_util::{StreamExt, stream};

use super::record::Record;
use super::{Records, Target};
use crate::access::to;
use crate::delivery::{Archive, Details, Member};
use crate::error::Result;
use crate::files::Readable;

impl Records {
    pub async fn archive(&self, target: Target) -> Result<Archive> {
        let (permit, name) = (target.permit::<to::Read>()?, format!("{}-{}", target.kind, target.id));
        let record = self.db.read(move |tx| Record::load(tx, &target)).await?;
        let mut members = Vec::new();
        for (field, files) in record.fields.into_iter().filter(|(field, _)| permit.covers_field(field)) {
            let newest = files.iter().map(|file| file.created_at).max();
            members.extend(newest.map(|modified| {
                Ok(Member { depth: 0, name: field, modified, content: None, details: Details::default() })
            }));
            for file in files {
                let (name, modified) = (file.name.clone(), file.created_at);
                members.push(Ok(Member {
                    depth: 1,
                    name,
                    modified,
                    content: Some(Readable::new(&permit, file)?),
                    details: Details::default(),
                }));
            }
        }
        Ok(Archive { name, members: stream::iter(members).boxed() })
    }
}
