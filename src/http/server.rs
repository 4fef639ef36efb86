//! Connections: accepting them, bounding how long they may stall, and ending them gently.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::app::Attache;
use crate::blocking;

const READ_BUFFER: usize = 128 * 1024;
/// An upload holds up to three buffers, and hyper doubles them while reads fill them. That pays for a few
/// uploads, but beside more than this many the reads stop just short of a smaller buffer's end.
const CROWD: usize = 4;
const CROWDED_READ: u64 = 32 * 1024 - 1;
/// Connections that may wait to be accepted. A client that finds no room tries again only a second later.
const BACKLOG: i32 = 4096;
/// How long requests under way may take to finish after a stop signal.
const GRACE: Duration = Duration::from_secs(25);
const LINGER: Duration = Duration::from_secs(30);
const LINGER_QUIET: Duration = Duration::from_secs(2);

/// Returns after `stop`, when the requests under way have finished or their time is up.
pub(crate) async fn serve(listener: TcpListener, router: Router, app: &Attache, stop: CancellationToken) {
    // Binding left room for 128. Listening again only changes that number.
    let _ = rustix::net::listen(&listener, BACKLOG);
    let tasks = &app.tasks;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(app.config.header_timeout)
        .max_buf_size(READ_BUFFER)
        .half_close(true);
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, _)) => drop(tasks.spawn(converse(
                socket,
                http.clone(),
                router.clone(),
                app.config.idle_timeout,
                stop.clone(),
            ))),
            Err(error) => {
                // Most likely there are no descriptors left, until some connection ends.
                tracing::warn!(cause = %error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    app.feed.stop_waiting();
    tracing::info!("stopping once the requests under way have finished");
    tasks.close();
    if timeout(GRACE, tasks.wait()).await.is_err() {
        tracing::warn!(tasks = tasks.len(), "stopping without them");
    }
}

async fn converse(
    mut socket: TcpStream,
    http: http1::Builder,
    router: Router,
    idle: Duration,
    stop: CancellationToken,
) {
    // Without it, a small body that follows its headers waits 40 ms for an acknowledgement.
    let _ = socket.set_nodelay(true);
    {
        let io = TokioIo::new(Impatient { socket: &mut socket, idle, stalled: None });
        let mut connection = pin!(http.serve_connection(io, TowerToHyperService::new(router)));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    stop.run_until_cancelled(timeout(LINGER, linger(socket))).await;
}

/// Closing with unread bytes sends a reset, and a client that is still sending a refused upload would
/// lose the answer. So the rest is read and dropped.
async fn linger(mut socket: TcpStream) {
    let _ = socket.shutdown().await;
    let mut discarded = vec![0; 64 * 1024];
    while let Ok(Ok(1..)) = timeout(LINGER_QUIET, socket.read(&mut discarded)).await {}
}

/// A socket that gives up on a client which has stopped reading.
struct Impatient<'a> {
    socket: &'a mut TcpStream,
    idle: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let most = if blocking::changes_under_way() > CROWD { CROWDED_READ } else { u64::MAX };
        pin!((&mut *self.socket).take(most)).poll_read(context, out)
    }
}

impl AsyncWrite for Impatient<'_> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut *self.socket).poll_write_vectored(context, slices) {
            self.stalled = None;
            return Poll::Ready(written);
        }
        let idle = self.idle;
        self.stalled
            .get_or_insert_with(|| Box::pin(sleep(idle)))
            .as_mut()
            .poll(context)
            .map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_shutdown(context)
    }
}
