//! WebDAV, as a file manager speaks it.

use std::collections::BTreeMap;

use base64::Engine;
use percent_encoding::percent_decode_str;

use super::*;

pub const DRIVE: &str = "/dav/acme/p1/";

#[derive(Clone)]
pub struct Drive {
    client: Client,
    credential: String,
}

/// By local name, those that were found. An element's value is the text of all that is in it.
pub type Properties = BTreeMap<String, String>;

impl Client {
    pub fn drive(&self) -> Drive {
        self.drive_as("anyone", &self.secret)
    }

    pub fn drive_as(&self, user: &str, password: &str) -> Drive {
        let credential = base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}"));
        Drive { client: self.with(""), credential }
    }

    pub fn mount(&self, share: &Value, password: &str) -> Drive {
        assert_eq!(share["drive"]["url"], DRIVE);
        self.drive_as(&text(&share["drive"]["user"]), password)
    }
}

/// A path that does not start with a slash is beneath `DRIVE`, and is encoded here.
pub fn address(path: &str) -> String {
    if path.starts_with('/') {
        path.to_owned()
    } else {
        format!("{DRIVE}{}", encode(path).replace("%2F", "/"))
    }
}

impl Drive {
    pub fn request(&self, method: &str, path: &str) -> Request {
        self.client
            .request(method, &address(path))
            .header("Authorization", &format!("Basic {}", self.credential))
    }

    pub fn send(&self, method: &str, path: &str) -> Reply {
        self.request(method, path).send()
    }

    pub fn put(&self, path: &str, bytes: &str) -> Reply {
        self.request("PUT", path).bytes(bytes).send()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.send("GET", path).is(200).text()
    }

    /// `method` is `MOVE` or `COPY`.
    pub fn transfer(&self, method: &str, from: &str, to: &str) -> Request {
        self.request(method, from).header("Destination", &format!("{}{}", self.client.url, address(to)))
    }

    pub fn rename(&self, from: &str, to: &str) -> Reply {
        self.transfer("MOVE", from, to).send()
    }

    pub fn try_lock(&self, path: &str) -> Request {
        let body = r#"<D:lockinfo xmlns:D="DAV:"><D:lockscope><D:exclusive/></D:lockscope><D:locktype><D:write/></D:locktype>
            <D:owner><D:href>OFFICE\ann</D:href></D:owner></D:lockinfo>"#;
        self.request("LOCK", path).bytes(body)
    }

    /// Returns the `If` header that goes with the lock.
    #[track_caller]
    pub fn lock(&self, path: &str) -> String {
        let reply = self.try_lock(path).send();
        assert!(matches!(reply.status, 200 | 201), "{}", reply.text());
        format!("({})", reply.header("lock-token"))
    }

    pub fn unlock(&self, path: &str, lock: &str) -> Reply {
        self.request("UNLOCK", path).header("Lock-Token", lock.trim_matches(['(', ')'])).send()
    }

    /// `properties` are elements, in which `D:` and `Z:` are known.
    pub fn set(&self, path: &str, properties: &str) -> Request {
        self.request("PROPPATCH", path).bytes(format!(
            r#"<D:propertyupdate xmlns:D="DAV:" xmlns:Z="urn:schemas-microsoft-com:"><D:set><D:prop>{properties}</D:prop></D:set></D:propertyupdate>"#
        ))
    }

    #[track_caller]
    pub fn properties(&self, path: &str) -> Properties {
        self.request("PROPFIND", path).header("Depth", "0").send().resources().remove(0).1
    }

    /// The names in a folder. A folder's ends in a slash.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<String> {
        let all = self.request("PROPFIND", path).header("Depth", "1").send().resources();
        all[1..].iter().map(|(href, _)| href.strip_prefix(&all[0].0).unwrap().to_owned()).collect()
    }
}

impl Reply {
    /// Each with its address, decoded.
    #[track_caller]
    pub fn resources(self) -> Vec<(String, Properties)> {
        let body = self.is(207).text();
        let document = roxmltree::Document::parse(&body).unwrap();
        let words = |node: roxmltree::Node| {
            node.descendants().filter(|it| it.is_text()).filter_map(|it| it.text()).collect::<String>()
        };
        let describe = |response: roxmltree::Node| {
            let found = response.children().filter(|it| words(it.last_child().unwrap()) == "HTTP/1.1 200 OK");
            let properties = found.flat_map(|propstat| propstat.first_child().unwrap().children());
            let href = percent_decode_str(&words(response.first_child().unwrap()))
                .decode_utf8()
                .unwrap()
                .into_owned();
            (href, properties.map(|it| (it.tag_name().name().to_owned(), words(it))).collect())
        };
        document.root_element().children().map(describe).collect()
    }

    /// A drive's refusal, whose message holds `words`.
    #[track_caller]
    pub fn refuses(self, status: u16, words: &str) {
        let body = self.is(status).text();
        assert!(roxmltree::Document::parse(&body).unwrap().root_element().has_tag_name(("DAV:", "error")));
        assert!(body.contains(words), "{body}");
    }
}
