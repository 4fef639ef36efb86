//! A TCP proxy in front of PostgreSQL that can cut a connection at a `COMMIT`.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// The server never hears of the commit.
    BeforeCommit,
    /// The server commits, and its reply is lost.
    BeforeReply,
}

pub struct Proxy {
    pub address: String,
    next_cut: Arc<Mutex<Option<Cut>>>,
}

impl Proxy {
    pub fn start(upstream: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), next_cut: Arc::default() };
        let (upstream, next_cut) = (upstream.to_owned(), proxy.next_cut.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, next_cut) = (TcpStream::connect(&upstream).unwrap(), next_cut.clone());
                let (mut from_server, mut to_client) =
                    (server.try_clone().unwrap(), client.try_clone().unwrap());
                std::thread::spawn(move || {
                    io::copy(&mut from_server, &mut to_client)
                        .or_else(|_| io::copy(&mut from_server, &mut io::sink()))
                });
                std::thread::spawn(move || forward(client, server, &next_cut));
            }
        });
        proxy
    }

    /// Cuts the next transaction that changes a record.
    pub fn cut_next(&self, cut: Cut) {
        *self.next_cut.lock().unwrap() = Some(cut);
    }
}

fn forward(mut client: TcpStream, mut server: TcpStream, next_cut: &Mutex<Option<Cut>>) -> io::Result<()> {
    let (mut buffer, mut changes_a_record) = (vec![0; 1 << 16], false);
    while let count @ 1.. = client.read(&mut buffer)? {
        let sent = &buffer[..count];
        let holds = |text: &[u8]| sent.windows(text.len()).any(|window| window == text);
        changes_a_record = (changes_a_record && !holds(b"BEGIN")) || holds(b"record/");
        let cut = if changes_a_record && holds(b"COMMIT\0") { next_cut.lock().unwrap().take() } else { None };
        if cut.is_some() {
            client.shutdown(Shutdown::Both)?;
        }
        if cut != Some(Cut::BeforeCommit) {
            server.write_all(sent)?;
        }
        if cut == Some(Cut::BeforeReply) {
            // A pooler that saw its client go would end the session before it has committed.
            return Ok(());
        }
    }
    server.shutdown(Shutdown::Write)
}
