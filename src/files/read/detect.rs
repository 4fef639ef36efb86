//! Finding a stored file's media type.

use std::ops::Range;

use futures_util::TryStreamExt;

use super::Readable;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::files::model::{File, State};
use crate::files::settle::bytes_missing;
use crate::files::store::Place;
use crate::media::{self, FileName, Sample, Traits};

impl Files {
    /// The file as it would be had it come under this name. `retype` stores that.
    pub async fn typed_as(&self, file: &Readable, name: &FileName) -> Result<File> {
        let named = File { name: name.as_str().to_owned(), ..File::clone(file) };
        let head = self.read_block(file, 0..file.size.min(Sample::HEAD)).await?;
        let (media_type, traits) =
            self.detect(&named, Sample::of(file.size, |_| Ok::<_, Error>(head))?).await?;
        let traits = Traits { has_no_location: file.traits.has_no_location, ..traits };
        Ok(File { media_type, traits, ..File::clone(file) })
    }

    /// Most types show in the first bytes. For a container, the blocks that it points to are read back.
    pub(in crate::files) async fn detect(&self, file: &File, mut sample: Sample) -> Result<(String, Traits)> {
        loop {
            let found = media::detect(&mut sample, &file.name);
            let Some(range) = sample.wanted() else { return Ok(found) };
            sample.add(range.start, self.read_block(file, range).await?);
        }
    }

    async fn read_block(&self, file: &File, range: Range<u64>) -> Result<Vec<u8>> {
        let bytes = match file.state {
            State::Preparing => {
                self.store.read(file.key(), Place::Uploading, range).await?.ok_or_else(bytes_missing)
            }
            _ => self.read_unchecked(file, range).await,
        };
        bytes?.map_ok(Vec::from).try_concat().await
    }
}
