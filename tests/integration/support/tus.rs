//! tus, as its clients speak it.

use base64::Engine;

use super::*;

const TUS_BYTES: &str = "application/offset+octet-stream";

impl Client {
    pub fn tus(&self, method: &str, url: &str) -> Request {
        self.request(method, url).header("Tus-Resumable", "1.0.0")
    }

    pub fn tus_creation(&self, query: &str, name: &str, length: usize) -> Request {
        let metadata =
            format!("filetype ,filename {}", base64::engine::general_purpose::STANDARD.encode(name));
        self.tus("POST", &format!("{T}/uploads{query}"))
            .header("Upload-Length", &length.to_string())
            .header("Upload-Metadata", &metadata)
    }

    /// Returns the upload's URL.
    #[track_caller]
    pub fn begin_tus(&self, name: &str, length: usize) -> String {
        self.tus_creation("", name, length).send().is(201).header("location").to_owned()
    }

    /// Returns the URL of an upload whose length comes later.
    #[track_caller]
    pub fn begin_deferred(&self, query: &str) -> String {
        let creation = self.tus("POST", &format!("{T}/uploads{query}")).header("Upload-Defer-Length", "1");
        creation.send().is(201).header("location").to_owned()
    }

    /// Returns the URL of a partial upload that has all its bytes.
    #[track_caller]
    pub fn tus_part(&self, bytes: &[u8]) -> String {
        let creation = self.tus_creation("", "part", bytes.len()).header("Upload-Concat", "partial");
        creation.header("Content-Type", TUS_BYTES).bytes(bytes).send().is(201).header("location").to_owned()
    }

    pub fn tus_final(&self, query: &str, parts: &[&str]) -> Request {
        self.tus("POST", &format!("{T}/uploads{query}"))
            .header("Upload-Concat", &format!("final;{}", parts.join(" ")))
    }

    #[track_caller]
    pub fn bytes_used(&self) -> u64 {
        self.get(T).json(200)["usage"]["bytes"].as_u64().unwrap()
    }

    pub fn tus_append(&self, url: &str, offset: usize, bytes: &[u8]) -> Request {
        self.tus("PATCH", url)
            .header("Upload-Offset", &offset.to_string())
            .header("Content-Type", TUS_BYTES)
            .bytes(bytes)
    }

    pub fn tus_patch(&self, url: &str, offset: usize, bytes: &[u8]) -> Reply {
        self.tus_append(url, offset, bytes).send()
    }

    #[track_caller]
    pub fn tus_offset(&self, url: &str) -> usize {
        self.tus("HEAD", url).send().is(200).header("upload-offset").parse().unwrap()
    }
}
