//! Virus scanning through clamd. Only its word that a file is clean lets the file in.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::timeout;

use crate::error::{Code, Error, Result};
use crate::files::{ByteStream, Scanner};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For each piece to be taken, and for the verdict. clamd's own limit on a scan is two minutes.
const PATIENCE: Duration = Duration::from_secs(150);
const ASKING_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_REPLY: u64 = 1024;
/// clamd does not read a larger file, however it is set up, and by default calls it clean.
const CEILING: u32 = i32::MAX as u32 - 2;
/// A smaller file costs too little to ask about beforehand.
const WORTH_ASKING: u32 = 1024 * 1024;
const INSTREAM: &[u8] = b"zINSTREAM\0";
const STREAM_TOO_LONG: &str = "size limit exceeded";

#[derive(Debug, Clone)]
pub(crate) enum Clamd {
    Tcp(String),
    Socket(PathBuf),
}

impl Clamd {
    pub fn parse(text: &str) -> Result<Self> {
        let address =
            ["tcp://", "unix://"].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
        match address.rsplit_once(':') {
            _ if address.contains('/') => Ok(Self::Socket(address.into())),
            Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => {
                Ok(Self::Tcp(address.into()))
            }
            _ => Err(Code::Misconfigured.because(format!(
                "`{text}` is no address of clamd. Write HOST:PORT, or the path of its socket."
            ))),
        }
    }
}

trait Connection: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Connection for T {}

impl Clamd {
    async fn connect(&self) -> io::Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Tcp(address) => Box::new(TcpStream::connect(address).await?),
            Self::Socket(path) => Box::new(UnixStream::connect(path).await?),
        })
    }

    /// clamd has no command that tells its limit. But it refuses a piece by its length alone, so one is
    /// announced and never sent.
    async fn announce(&self, length: u32) -> io::Result<String> {
        let (mut clamd, mut reply) = (self.connect().await?, Vec::new());
        clamd.write_all(&[INSTREAM, &length.to_be_bytes()].concat()).await?;
        clamd.shutdown().await?;
        read_reply(clamd, &mut reply).await?;
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }
}

#[async_trait::async_trait]
impl Scanner for Clamd {
    async fn check_size(&self, size: u64) -> Result<()> {
        let length = u32::try_from(size).ok().filter(|length| *length <= CEILING);
        let length = length.ok_or_else(|| too_large(format_args!("clamd reads at most {CEILING} bytes")))?;
        // Without an answer the file goes on, and the scan has the last word.
        if length > WORTH_ASKING
            && let Ok(reply) = within(ASKING_TIMEOUT, self.announce(length)).await
            && reply.contains(STREAM_TOO_LONG)
        {
            return verdict(&reply);
        }
        Ok(())
    }

    async fn check(&self, bytes: ByteStream) -> Result<()> {
        verdict(&ask(within(CONNECT_TIMEOUT, self.connect()).await?, bytes).await?)
    }
}

fn verdict(reply: &str) -> Result<()> {
    let reply = reply.trim_start_matches("stream: ").trim_end_matches('\0');
    match reply.strip_suffix(" FOUND") {
        None if reply == "OK" => Ok(()),
        None if reply.contains(STREAM_TOO_LONG) => Err(too_large("its limit is StreamMaxLength")),
        None => Err(unavailable(format_args!("it said {reply:?}"))),
        // With `AlertExceedsMax`, clamd reports a scan that it gave up in the words for a virus.
        Some("Heuristics.Limits.Exceeded.MaxScanTime") => Err(unavailable("it ran past its MaxScanTime")),
        Some(limit) if limit.starts_with("Heuristics.Limits.Exceeded") => Err(too_large(limit)),
        Some(signature) => {
            Err(Code::Infected.because(format!("The virus scanner refused the file: {signature}.")))
        }
    }
}

/// `INSTREAM`: each piece after its length, and a length of zero at the end.
async fn ask(mut clamd: impl Connection, mut bytes: ByteStream) -> Result<String> {
    let mut sent = within(PATIENCE, clamd.write_all(INSTREAM)).await;
    while sent.is_ok() {
        let piece = bytes.try_next().await?;
        let content = piece.as_deref().unwrap_or_default();
        if content.is_empty() && piece.is_some() {
            continue;
        }
        let length = u32::try_from(content.len()).map_err(Error::internal)?;
        sent = within(PATIENCE, clamd.write_all(&[&length.to_be_bytes(), content].concat())).await;
        if piece.is_none() {
            break;
        }
    }
    // When clamd hangs up early, it says why first.
    let (mut reply, wait) = (Vec::new(), if sent.is_ok() { PATIENCE } else { CONNECT_TIMEOUT });
    let read = within(wait, read_reply(clamd, &mut reply)).await;
    if reply.is_empty() {
        sent.and(read)?;
    }
    Ok(String::from_utf8_lossy(&reply).into_owned())
}

async fn read_reply(clamd: impl Connection, reply: &mut Vec<u8>) -> io::Result<usize> {
    BufReader::new(clamd.take(LONGEST_REPLY)).read_until(0, reply).await
}

async fn within<T>(limit: Duration, call: impl Future<Output = io::Result<T>>) -> Result<T> {
    timeout(limit, call).await.map_err(|_| unavailable("it is silent"))?.map_err(unavailable)
}

fn too_large(limit: impl Display) -> Error {
    Code::FileTooLarge.because(format!("The file is more than the virus scanner takes: {limit}."))
}

fn unavailable(cause: impl Display) -> Error {
    Code::ScannerUnavailable
        .because(format!("The virus scanner gave no verdict, so nothing was saved: {cause}."))
}
