//! Telling a pooler from PostgreSQL itself, without changing anything in the session.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use super::errors::Answer;

/// The process id that the other end gave at login. PostgreSQL gives `pg_backend_pid()`, and a pooler
/// has to make one up. The driver shows it only in a cancel request, so one is written to memory.
pub(super) async fn announced_process(client: &Client) -> Answer<i32> {
    let mut request = Vec::new();
    client.cancel_token().cancel_query_raw(Memory(&mut request), Unencrypted).await?;
    // It ends with the id and a secret, of four bytes each.
    Ok(request.last_chunk().map_or(0, |&[a, b, c, d, _, _, _, _]| i32::from_be_bytes([a, b, c, d])))
}

struct Memory<'a>(&'a mut Vec<u8>);

impl AsyncWrite for Memory<'_> {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.extend(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Memory<'_> {
    /// Agrees to TLS, which is all that the driver asks.
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        out.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl TlsStream for Memory<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

struct Unencrypted;

impl<'a> TlsConnect<Memory<'a>> for Unencrypted {
    type Stream = Memory<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Memory<'a>, Infallible>>;

    fn connect(self, memory: Memory<'a>) -> Self::Future {
        ready(Ok(memory))
    }
}
