//! A ZIP that is written while it is sent. Nothing is compressed, since most attachments already are.

use std::io::{self, Write};
use std::pin::pin;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, Header, ZipArchiveWriter};
use tokio::sync::mpsc;

use crate::access::Caller;
use crate::clock::Time;
use crate::error::{Code, Error, Result};
use crate::files::{BATCH, ByteStream, Files, Readable};
use crate::media::name::{Taken, portable};
use crate::metadata::Metadata;
use crate::turns::{Turns, Whose};

const SEND_AT: usize = 128 * 1024;

/// A ZIP asks for one file after another as fast as it can, so those of all ZIPs take turns.
static OPENING: LazyLock<Turns> = LazyLock::new(|| Turns::new(8));

pub(crate) struct Archive {
    /// Without `.zip`.
    pub name: String,
    /// Depth first: each folder is followed by what is in it.
    pub members: BoxStream<'static, Result<Member>>,
}

impl Archive {
    /// Refuses it if a visitor's share has fewer downloads left than it has files.
    pub async fn check_allowance(self, files: &Files, caller: &Caller) -> Result<()> {
        let ids = self.members.try_filter_map(async |member| Ok(member.content.map(|file| file.id)));
        files.uncounted_downloads(caller, ids.try_collect().await?).await.map(drop)
    }
}

pub(crate) struct Member {
    /// How many folders lie above it.
    pub depth: usize,
    pub name: String,
    pub modified: Time,
    /// `None` for a folder.
    pub content: Option<Readable>,
    pub details: Details,
}

/// What an export says of an entry, and a ZIP does not.
#[derive(Debug, Clone, Default)]
pub(crate) struct Details {
    /// A folder's.
    pub metadata: Metadata,
    pub version: Option<u64>,
    /// It is an earlier version of the document before it.
    pub is_earlier: bool,
    /// For such a version, if it is in the bin.
    pub binned_at: Option<Time>,
}

/// The folders above the member at hand. Each has its path, and the names in it.
struct Paths(Vec<(String, Taken)>);

impl Paths {
    /// Names that are equal on some system, or become equal when shortened, are made distinct.
    fn next(&mut self, member: &Member) -> String {
        self.0.truncate(member.depth + 1);
        let Some((above, used)) = self.0.last_mut() else { return String::new() };
        let name = used.claim_first_free(|number| portable(&member.name, number, member.content.is_some()));
        let path = format!("{above}{name}");
        if member.content.is_some() {
            return path;
        }
        self.0.push((format!("{path}/"), Taken::default()));
        path + "/"
    }
}

/// Where the synchronous writer leaves its bytes for the task that drives it.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Vec<u8>>>);

impl Write for Outbox {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Outbox {
    /// Waits while the client is behind. An error means that it has left.
    async fn send(&self, at_least: usize, to: &mpsc::Sender<Result<Bytes>>) -> Result<()> {
        if self.0.lock().len() < at_least {
            return Ok(());
        }
        let bytes = std::mem::take(&mut *self.0.lock());
        to.send(Ok(bytes.into())).await.map_err(|_| Code::IncompleteBody.because("The client left."))
    }
}

/// Deflate that compresses nothing (RFC 1951, 3.2.4). A member's CRC is known only after its bytes, and a
/// reader that streams, such as Java's, can then find the end of a deflated member but not of a stored one.
struct PlainBlocks<W>(W);

impl<W: Write> PlainBlocks<W> {
    fn begin_block(&mut self, length: u16, is_last: bool) -> io::Result<()> {
        let [low, high] = length.to_le_bytes();
        self.0.write_all(&[is_last.into(), low, high, !low, !high])
    }

    fn finish(mut self) -> io::Result<()> {
        self.begin_block(0, true)
    }
}

impl<W: Write> Write for PlainBlocks<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = u16::try_from(bytes.len()).unwrap_or(u16::MAX);
        self.begin_block(length, false)?;
        self.0.write_all(&bytes[..length.into()]).map(|()| length.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The field with the time in UTC, to the second. rawzip puts it in the central directory alone.
fn exact_time(modified: UtcDateTime) -> [u8; 5] {
    const HAS_MODIFIED: u8 = 1;
    let [a, b, c, d] = u32::try_from(modified.to_unix().max(0)).unwrap_or(u32::MAX).to_le_bytes();
    [HAS_MODIFIED, a, b, c, d]
}

/// A failure before the first bytes is an ordinary error. A later one cuts the stream, so that the
/// client never takes part of an archive for the whole.
pub(crate) async fn zip(files: &Files, archive: Archive) -> Result<ByteStream> {
    let ((sender, mut receiver), files) = (mpsc::channel(2), files.clone());
    tokio::spawn(Whose::current().does(async move {
        if let Err(error) = write_zip(&files, archive, &sender).await
            && sender.send(Err(error.clone())).await.is_ok()
        {
            tracing::warn!(cause = %error, "an archive could not be completed");
        }
    }));
    let first = receiver.recv().await.transpose()?;
    Ok(stream::iter(first.map(Ok)).chain(stream::poll_fn(move |context| receiver.poll_recv(context))).boxed())
}

/// A batch at a time, so that the audit trail costs a large ZIP few commits.
fn recorded(
    files: &Files,
    members: BoxStream<'static, Result<Member>>,
) -> impl Stream<Item = Result<Member>> {
    let record = move |batch: Vec<Result<Member>>| async move {
        files
            .record_archived(batch.iter().flatten().filter_map(|member| member.content.as_ref()).collect())
            .await?;
        Ok::<_, Error>(stream::iter(batch))
    };
    members.chunks(BATCH).then(record).try_flatten()
}

async fn write_zip(files: &Files, archive: Archive, sender: &mpsc::Sender<Result<Bytes>>) -> Result<()> {
    let (outbox, mut paths) = (Outbox::default(), Paths(vec![Default::default()]));
    let mut zip = ZipArchiveWriter::new(outbox.clone());
    let mut members = pin!(recorded(files, archive.members));
    while let Some(member) = members.try_next().await? {
        let (path, modified) = (paths.next(&member), UtcDateTime::from_unix(member.modified.0 / 1000));
        let Some(file) = &member.content else {
            zip.new_dir(&path)
                .last_modified(modified)
                .unix_permissions(0o040_755)
                .extra_field(ExtraFieldId::EXTENDED_TIMESTAMP, &exact_time(modified), Header::LOCAL)
                .and_then(|folder| folder.create())
                .map_err(zip_error)?;
            outbox.send(SEND_AT, sender).await?;
            continue;
        };
        let opened = async {
            let _turn = OPENING.take().await;
            // Small files come from memory without a pause, and other requests need the thread too.
            tokio::task::yield_now().await;
            files.read(file, 0..file.size).await
        };
        let mut bytes = match opened.await {
            // It was erased while the ZIP was on its way.
            Err(error) if error.code == Code::NotFound => continue,
            opened => opened?,
        };
        let (mut entry, config) = zip
            .new_file(&path)
            .last_modified(modified)
            .unix_permissions(0o100_644)
            .compression_method(CompressionMethod::DEFLATE)
            .extra_field(ExtraFieldId::EXTENDED_TIMESTAMP, &exact_time(modified), Header::LOCAL)
            .and_then(|file| file.start())
            .map_err(zip_error)?;
        let mut data = config.wrap(PlainBlocks(&mut entry));
        while let Some(chunk) = bytes.try_next().await? {
            data.write_all(&chunk).map_err(Error::internal)?;
            outbox.send(SEND_AT, sender).await?;
        }
        let (blocks, descriptor) = data.finish().map_err(zip_error)?;
        blocks.finish().map_err(Error::internal)?;
        entry.finish(descriptor).map_err(zip_error)?;
        outbox.send(SEND_AT, sender).await?;
    }
    zip.finish().map_err(zip_error)?;
    outbox.send(0, sender).await
}

/// Its own message could quote a name.
fn zip_error(_: rawzip::Error) -> Error {
    Error::internal("a ZIP could not be written")
}
