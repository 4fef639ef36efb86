//! `attache serve`.

use std::net::{Ipv4Addr, SocketAddr};

use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Outcome;
use super::output::line;
use crate::app::config::shell_word;
use crate::app::{AdminKey, Attache, Config, Fresh, Setup};
use crate::decode::Tools;
use crate::error::{Code, Error, Result};
use crate::http;

/// On one of the runtime's threads, where requests can use the megabytes that starting leaves free.
/// The allocator would keep them for the main thread.
pub(super) async fn serve(config: Config) -> Result<Outcome> {
    tokio::spawn(start_and_serve(config)).await?
}

async fn start_and_serve(config: Config) -> Result<Outcome> {
    allow_many_open_files();
    // First, so that a port in use is reported before anything is created.
    let listener = TcpListener::bind(config.listen).await.map_err(|error| {
        Code::Misconfigured.because(format!(
            "Cannot listen on {}: {error}. Choose another address with --listen.",
            config.listen
        ))
    })?;
    let app = Attache::open(config, Setup::Allowed).await?;
    let admin_key = AdminKey::obtain(&app.config.data)?;
    app.recover().await?;
    if !Tools::report().confined {
        tracing::warn!(
            "decoders can reach the store or the network, since the kernel lacks Landlock or is older than 6.7"
        );
    }
    let router = http::router(app.clone(), &admin_key).await?;

    let (stop_serving, stop_jobs) = (stop_on_signal()?, CancellationToken::new());
    let jobs = tokio::spawn(app.clone().run_in_background(stop_jobs.clone()));
    announce(listener.local_addr().map_err(Error::internal)?, admin_key.fresh);
    http::serve(listener, router, &app, stop_serving).await;
    // Only now, since the uploads that were finishing needed their leases renewed.
    stop_jobs.cancel();
    jobs.await?;
    tracing::info!("stopped");
    Ok(Outcome::AllWell)
}

/// Each transfer holds a socket and a file, and the usual soft limit is 1024.
fn allow_many_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

fn stop_on_signal() -> Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind).map_err(Error::internal)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

fn announce(mut address: SocketAddr, fresh_key: Option<Fresh>) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    line(format_args!(
        "Attaché is listening on http://{address}. The API is described at http://{address}/docs."
    ));
    if let Some(Fresh { file, sign_in_code }) = fresh_key {
        line(format_args!("\nOpen the console. This link signs you in once, within 15 minutes:\n"));
        line(format_args!("  http://{address}/#signin={sign_in_code}"));
        // The key itself is not printed: this output often ends up in a log.
        let quoted = shell_word(&file.to_string_lossy());
        line(format_args!("\nThe admin key is in {}. Attach your first file:\n", file.display()));
        line(format_args!(
            "  curl -H \"Authorization: Bearer $(cat {quoted})\" --data-binary 'Hello' \
             'http://{address}/v1/tenants/demo/records/note/1/files?name=hello.txt'\n"
        ));
    }
}
