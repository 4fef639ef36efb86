//! An area as a WebDAV drive. The requests are those that each client is known to send.

mod access;
mod locks;
mod protocol;
mod saves;
