//! Virus scanning through clamd. Only its word that a file is clean lets the file in.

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
const LONGEST_REPLY: u64 = 1024;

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

#[async_trait::async_trait]
impl Scanner for Clamd {
    async fn check(&self, bytes: ByteStream) -> Result<()> {
        let reply = match self {
            Self::Tcp(address) => {
                ask(within(CONNECT_TIMEOUT, TcpStream::connect(address)).await?, bytes).await?
            }
            Self::Socket(path) => {
                ask(within(CONNECT_TIMEOUT, UnixStream::connect(path)).await?, bytes).await?
            }
        };
        match reply.trim_start_matches("stream: ").trim_end_matches('\0') {
            "OK" => Ok(()),
            reply if let Some(signature) = reply.strip_suffix(" FOUND") => {
                Err(Code::Infected.because(format!("The virus scanner refused the file: {signature}.")))
            }
            reply if reply.contains("size limit exceeded") => Err(Code::FileTooLarge
                .because("The file is larger than the virus scanner takes. Its limit is StreamMaxLength.")),
            reply => Err(unavailable(format_args!("it said {reply:?}"))),
        }
    }
}

/// `INSTREAM`: each piece after its length, and a length of zero at the end.
async fn ask(mut clamd: impl AsyncRead + AsyncWrite + Unpin, mut bytes: ByteStream) -> Result<String> {
    let mut sent = within(PATIENCE, clamd.write_all(b"zINSTREAM\0")).await;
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
    let read = within(wait, BufReader::new(clamd.take(LONGEST_REPLY)).read_until(0, &mut reply)).await;
    if reply.is_empty() {
        sent.and(read)?;
    }
    Ok(String::from_utf8_lossy(&reply).into_owned())
}

async fn within<T>(limit: Duration, call: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    timeout(limit, call).await.map_err(|_| unavailable("it is silent"))?.map_err(unavailable)
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Code::ScannerUnavailable
        .because(format!("The virus scanner gave no verdict, so nothing was saved: {cause}."))
}
