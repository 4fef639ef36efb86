//! `attache events`.

use std::io::Write;

use clap::Args;
use uuid::Uuid;

use super::Outcome;
use super::output::{Output, aside};
use crate::access::{Admin, Caller, Intent};
use crate::app::{Attache, Config, Setup};
use crate::error::Result;
use crate::feed::view::EventView;
use crate::feed::{EventQuery, Feed, Reader};

#[derive(Args)]
pub(super) struct Arguments {
    /// Keep printing events as they come
    #[arg(long, short)]
    follow: bool,
    /// Start after this cursor, or `now` [default: the oldest event that is kept]
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<String>,
    /// Such as entry.created or 'file.*'. Repeat it for more
    #[arg(long)]
    r#type: Vec<String>,
    /// Such as records/job/42, records/job or areas/p1
    #[arg(long)]
    holder: Option<String>,
    /// Only what this subject did
    #[arg(long)]
    actor: Option<String>,
    /// Only those of the file with this id
    #[arg(long, value_name = "ID")]
    file: Option<Uuid>,
}

pub(super) async fn events(config: Config, output: Output, arguments: Arguments) -> Result<Outcome> {
    let Arguments { follow, after, tenant, r#type, holder, actor, file } = arguments;
    let app = Attache::open(config, Setup::Refused).await?;
    let reader = match tenant {
        Some(name) => {
            let caller = Caller::operator(&app.db, &name, Intent::Read).await?;
            if caller.tenant().is_max() {
                aside(format_args!("There is no tenant `{name}` yet."));
            }
            Reader::of_tenant(caller)?
        }
        None => Reader::of_all(&Admin::operator()),
    };
    let (limit, wait) = (Some(1000), follow.then_some(30));
    let query = EventQuery { after, limit, r#type, holder, actor, file, wait, ..EventQuery::default() };
    tokio::select! {
        printed = print(&app.feed, reader, query, output) => printed,
        watched = app.feed.watch(), if follow => watched,
    }
    .map(|()| Outcome::AllWell)
}

async fn print(feed: &Feed, reader: Reader, mut query: EventQuery, output: Output) -> Result<()> {
    loop {
        let page = feed.read(reader.clone(), query.clone()).await?;
        for event in &page.items {
            let text = if output.json { serde_json::to_string(event)? } else { describe(event) };
            // Unlike other commands, this one has nothing left to do once its reader has gone.
            if writeln!(std::io::stdout(), "{text}").is_err() {
                return Ok(());
            }
        }
        if !page.more && query.wait.is_none() {
            aside(format_args!("To go on from here: --after {}", page.next));
            return Ok(());
        }
        query.after = Some(page.next);
    }
}

/// Escaped, so that nobody's text can steer the terminal or pass for another line.
fn describe(event: &EventView) -> String {
    let EventView { time, r#type, tenant, actor, holder, file, entry, .. } = event;
    let subject = file.as_ref().map(|it| (it.id, &it.name)).or(entry.as_ref().map(|it| (it.id, &it.name)));
    let subject = subject.map(|(id, name)| name.clone().unwrap_or_else(|| id.to_string()));
    let words = [tenant.as_deref(), Some(actor), holder.as_deref(), subject.as_deref()];
    let words = words.map(|word| word.unwrap_or("-").escape_debug().to_string());
    format!("{time}\t{}\t{}", r#type.name(), words.join("\t"))
}
